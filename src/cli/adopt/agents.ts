/**
 * Stops and starts Juju's agent in a unit's pod, and reads the files that it keeps there. The pod's Pebble runs the agent
 * as a service, and answers the pod's probes from two checks on it.
 */
import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { durationMs } from '../../api/quantities.ts';
import { printable, shellQuote } from '../../api/text.ts';
import type { Session } from '../cluster/session.ts';
import { markKey } from './translation/juju-model.ts';

const prelude = `set -eu
layers=/var/lib/pebble/default/layers
layer=$layers/900-hookline.yaml
mark=/var/lib/juju/${markKey}
wanted=$mark.wanted
pid=$(grep -las 'containeragen[t].unit.--data-dir' /proc/[0-9]*/cmdline | cut -d/ -f3 | head -n 1)
`;

/** Keeps the pod ready without its agent, and the agent down if the container restarts. */
const layer = JSON.stringify({
  services: { 'container-agent': { override: 'merge', startup: 'disabled' } },
  checks: {
    readiness: { override: 'replace', level: 'ready', exec: { command: '/bin/true' } },
    liveness: { override: 'replace', level: 'alive', exec: { command: '/bin/true' } },
  },
});

/** The exit code of `kill` when a hook has run since the mark, so that a dump with that mark could lack its commit. */
const overtaken = 75;

/**
 * This outlives a command that has given up waiting for the lock, so an undo calls it off by removing `$wanted`.
 *
 * An agent that gets SIGTERM runs the `stop` hook, which stops the workload, and one that is killed takes its container
 * with it. So it is suspended, and killed once Pebble's SIGTERM is pending, when Pebble expects it to exit.
 */
const kill = `${prelude}
[ -e $wanted ] || exit 1
if [ -z "$pid" ]; then exit 0; fi
if ! grep -q '^State:.T' /proc/$pid/status; then
  tail -n 1 /var/log/juju/machine-lock.log | grep -q '(run commands)' || exit ${overtaken}
fi
echo ${shellQuote(layer)} >$layer.new && mv $layer.new $layer
/charm/bin/pebble add --combine hookline $layer >/dev/null
kill -STOP $pid
until grep -q '^State:.T' /proc/$pid/status; do sleep 0.1; done
/charm/bin/pebble stop --no-wait container-agent >/dev/null
until grep -q '^ShdPnd:.*[4-7c-f]...$' /proc/$pid/status; do sleep 0.1; done
kill -KILL $pid
while [ -e /proc/$pid ]; do sleep 0.1; done
`;

/** `juju-exec --no-context` holds the agent's lock, so no hook is under way. A suspended agent has its mark already. */
const stop = `${prelude}
if [ -z "$pid" ]; then
  [ -e $layer ] || { echo 'it is not running' >&2; exit 1; }
  exit 0
fi
touch $wanted
for try in $(seq 20); do
  if ! grep -q '^State:.T' /proc/$pid/status; then
    juju-exec -u "$1" "state-set ${markKey}=$2-$try"
    printf %s "$2-$try" >$mark
  fi
  juju-exec --no-context ${shellQuote(kill)} && exit || [ $? = ${overtaken} ] || exit 1
done
echo 'its hooks never pause' >&2
exit 1
`;

const start = `${prelude}
rm -f $wanted $mark
[ -e $layer ] || exit 0
[ -z "$pid" ] || kill -CONT $pid
/charm/bin/pebble add --combine hookline $layers/001-container-agent.yaml >/dev/null
/charm/bin/pebble start container-agent
rm $layer
`;

interface Outcome {
  code: number;
  stdout: Buffer;
  stderr: string;
}

async function run(
  { kube, namespace }: Session,
  unit: string,
  command: string[],
  signal?: AbortSignal,
): Promise<Outcome> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const output = Promise.all([buffer(stdout), buffer(stderr)]);
  const pod = { namespace, name: unit.replace('/', '-') };
  const code = await kube.exec(pod, 'charm', command, { stdout, stderr, signal });
  stdout.end();
  stderr.end();
  const [out, err] = await output;
  return { code, stdout: out, stderr: printable(err.toString().trim()) };
}

/** A file in the agent's folder, or undefined if it has none. */
export async function agentFile(session: Session, unit: string, path: string): Promise<Buffer | undefined> {
  const { code, stdout } = await run(session, unit, [
    'cat',
    `/var/lib/juju/agents/unit-${unit.replace('/', '-')}/${path}`,
  ]);
  return code === 0 ? stdout : undefined;
}

/** The mark that the unit committed before its agent was stopped. Undefined if its agent runs. */
export async function markOf(session: Session, unit: string): Promise<string | undefined> {
  const { stdout } = await run(session, unit, ['sh', '-c', `${prelude}[ -z "$pid" ] && [ -e $layer ] && cat $mark`]);
  return stdout.toString() || undefined;
}

/** Has the unit commit a new mark, and then stops its agent between two hooks. The workloads run on. */
export async function stopAgent(session: Session, unit: string, timeout: string): Promise<void> {
  const signal = AbortSignal.timeout(durationMs(timeout));
  const { code, stderr } = await run(session, unit, ['sh', '-c', stop, 'sh', unit, randomUUID()], signal).catch(
    (error: unknown) => {
      if (!signal.aborted) throw error;
      return { code: 1, stderr: `it was still busy after ${timeout}` };
    },
  );
  if (code !== 0) throw new Error(`cannot stop Juju's agent of ${unit}: ${stderr}`);
}

export async function startAgent(session: Session, unit: string): Promise<void> {
  const { code, stderr } = await run(session, unit, ['sh', '-c', start]);
  if (code !== 0) throw new Error(`cannot start Juju's agent of ${unit}: ${stderr}`);
}
