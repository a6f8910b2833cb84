/** The unit agent. `hookline-shim init` starts it, with the probe's listening socket as descriptor 3. */
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { messageOf } from '../api/text.ts';
import { JobLoop } from './job-loop.ts';
import { JobRunner } from './job-runner.ts';
import { ExecQueue, execNames } from './juju-exec.ts';
import { Log } from './log.ts';
import { inPod, OperatorClient } from './operator-client.ts';
import { PebbleWatcher } from './pebble-watcher.ts';
import { describePod, preparePod } from './pod.ts';
import { Probe } from './probe.ts';
import { type Caller, serveTools } from './tool-server.ts';
import { callTool, failure, toolNames } from './tools/call.ts';
import { WorkloadEvents } from './workload-events.ts';

const probeFd = 3;

/** How long a terminating pod waits for an operator that is away, out of its usual 30 s of grace. */
const patienceMs = 10_000;

/** The same, if it may hold the last copy of its charm. A shorter grace period ends the wait. */
const lastCopyPatienceMs = 120_000;

/** Forces a garbage collection. An idle process allocates too little for V8 ever to collect what the last hook left. */
function releaseMemory(): void {
  // The engine keeps the last text that a regular expression matched, which may be a whole databag.
  /^/.test('');
  globalThis.gc?.({ type: 'major', execution: 'sync', flavor: 'last-resort' });
}

/**
 * Buffers the log until the hook has been started, or its result sent, since each write wakes the container runtime.
 */
function deferredOutput(): (text: string) => void {
  let pending = '';
  const flush = () => {
    if (pending) process.stdout.write(pending);
    pending = '';
  };
  process.on('exit', flush);
  return (text) => {
    if (!pending) setImmediate(flush);
    pending += text;
  };
}

async function main(log: Log): Promise<void> {
  const pod = describePod(process.env, process.argv.slice(2));
  preparePod(pod, [...toolNames, ...execNames]);

  const operator = new OperatorClient(inPod(pod.credentialsDir), log);
  const runner = new JobRunner(pod, operator, log);
  const probe = new Probe(join(pod.stateDir, 'ready'));
  const events = new WorkloadEvents();
  const execs = new ExecQueue(pod.unit, runner.debugger);
  const loop = new JobLoop({ operator, runner, probe, events, execs, log, onQuiet: releaseMemory });

  let terminating = false;
  process.on('SIGTERM', () => {
    if (terminating) return;
    terminating = true;
    log.agent('INFO', 'the pod is terminating');
    loop.terminate();
    setTimeout(() => setInterval(leaveIfAbandoned, 250), patienceMs);
  });
  function leaveIfAbandoned(): void {
    if (runner.running || operator.failingForMs < (runner.copies.mayBeLast ? lastCopyPatienceMs : patienceMs)) return;
    log.agent('WARNING', 'exiting without word from the operator');
    process.exit(0);
  }

  async function answer(caller: Caller): Promise<void> {
    const context = runner.running;
    if (execNames.includes(caller.name)) return execs.accept(caller);
    if (!caller.contextId) throw new Error('JUJU_CONTEXT_ID not set: outside a hook, call this through juju-exec');
    if (context?.env.JUJU_CONTEXT_ID !== caller.contextId) {
      throw new Error(`unknown context "${caller.contextId}": its hook has ended, so call this through juju-exec`);
    }
    caller.exit(await callTool(caller, context));
  }
  serveTools(pod.socket, (caller) => void answer(caller).catch((error) => caller.exit(failure(error))));

  const { port } = probe.serve(probeFd).address() as AddressInfo;
  log.agent('INFO', `running unit ${pod.unit}, with its probe on port ${port}`);
  for (const [container, socket] of pod.pebbleSockets) {
    const pebble = new PebbleWatcher(container, socket, events, pod.stateDir);
    probe.addWorkload(container, () => pebble.hasStarted());
    void pebble.run();
  }
  await loop.run();
}

const log = new Log(deferredOutput());
main(log).then(
  () => process.exit(0),
  (error) => {
    log.agent('CRITICAL', messageOf(error));
    process.exit(1);
  },
);
