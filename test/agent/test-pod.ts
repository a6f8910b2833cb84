/** The real shim and the real bundled agent, in a temporary directory, against a scripted operator. */
import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { afterAll, beforeAll, onTestFailed, onTestFinished } from 'vitest';
import { packWarmStart } from '../../scripts/build/warm-start.ts';
import { packFiles } from '../../src/charm/archive.ts';
import type { AttachOptions, FromAgent, ToAgent } from '../../src/protocol/attach.ts';
import type { Job } from '../../src/protocol/job.ts';
import type { Result } from '../../src/protocol/requests.ts';
import { job, sha256 } from './jobs.ts';
import { ScriptedOperator, until } from './scripted-operator.ts';

export const source = join(import.meta.dirname, '../../src/agent');
let bin: string;

export function buildAgentOnce(): void {
  beforeAll(() => {
    bin = mkdtempSync(join(tmpdir(), 'agent-bin-'));
    const flags = ['-static', '-Os', '-Wall', '-Wextra', '-Werror'];
    execFileSync('gcc', [...flags, '-o', join(bin, 'hookline-shim'), join(source, 'shim.c')]);
    const outfile = join(bin, 'agent.cjs');
    buildSync({ entryPoints: [join(source, 'main.ts')], bundle: true, platform: 'node', format: 'cjs', outfile });
    writeFileSync(join(bin, 'warm-start.zip'), packWarmStart());
    symlinkSync('hookline-shim', join(bin, 'juju-exec'));
  }, 60_000);
  afterAll(() => rmSync(bin, { recursive: true }));
}

export const bundledAgent = (): string => readFileSync(join(bin, 'agent.cjs'), 'utf8');

/** Runs whatever script the test last gave. */
const scriptedCharm = { 'metadata.yaml': 'name: web\n', dispatch: '#!/bin/bash\n. ../../../../script\n' };

export class TestPod {
  readonly dir = mkdtempSync(join(tmpdir(), 'pod-'));
  readonly charmDir = join(this.dir, 'juju/agents/unit-web-0/charm');
  readonly operator = new ScriptedOperator(this.dir);
  log = '';
  init!: ChildProcess;
  exited!: Promise<unknown[]>;
  #charm = { sha256: '', revision: 7, url: 'local:web-7' };
  #containers = '';
  #tickets = 0;

  static async start(options: { charm?: Record<string, string>; containers?: string[] } = {}): Promise<TestPod> {
    const pod = new TestPod();
    onTestFailed(() =>
      console.error(`The agent asked for ${pod.operator.requests.join(' ')}, and logged:\n${pod.log}`),
    );
    onTestFinished(async () => {
      await pod.kill();
      pod.operator.stop();
      rmSync(pod.dir, { recursive: true });
    });
    const archive = await packFiles(options.charm ?? scriptedCharm);
    pod.operator.routes.set('/v1/charm', archive);
    pod.#charm.sha256 = sha256(archive);
    pod.#containers = options.containers?.join(',') ?? '';
    symlinkSync(bin, join(pod.dir, 'bin'));
    for (const name of options.containers ?? []) mkdirSync(join(pod.dir, 'containers', name), { recursive: true });
    await pod.operator.start();
    await pod.boot();
    return pod;
  }

  async boot(): Promise<void> {
    const paths = ['--juju-root', join(this.dir, 'juju'), '--shared-root', this.dir, '--credentials', this.dir];
    this.log = '';
    this.init = spawn(join(bin, 'hookline-shim'), ['init', '0', process.execPath, join(bin, 'agent.cjs'), ...paths], {
      detached: true,
      stdio: ['ignore', 'pipe', 'inherit'],
      env: {
        PATH: '/usr/bin:/bin',
        HOME: '/root',
        POD_NAME: 'web-0',
        POD_IP: '10.1.0.5',
        JUJU_CONTAINER_NAMES: this.#containers,
        KUBERNETES_SERVICE_PORT: '443',
      },
    });
    this.exited = once(this.init, 'close');
    this.init.stdout?.setEncoding('utf8').on('data', (text) => (this.log += text));
    await this.logged('probe on port');
  }

  /** As when the container dies. */
  async kill(): Promise<void> {
    if (this.init.exitCode === null && this.init.signalCode === null)
      process.kill(-(this.init.pid as number), 'SIGKILL');
    await this.exited;
    this.operator.dropConnections();
  }

  async logged(text: string): Promise<void> {
    await until(() => this.log.includes(text));
  }

  /** Gives the agent a job, and returns its ticket. */
  async begin(script: string, overrides: Partial<Job> = {}): Promise<string> {
    const ticket = `ticket-${++this.#tickets}`;
    writeFileSync(join(this.dir, 'script'), `DIR=${this.dir}\n${script}`);
    await this.operator.reply({ next: job({ ticket, charm: this.#charm, ...overrides }) });
    return ticket;
  }

  async result(ticket: string): Promise<Result> {
    return (await this.operator.heldPoll((poll) => poll.result?.ticket === ticket)).result as Result;
  }

  async run(script: string, overrides?: Partial<Job>): Promise<Result> {
    return this.result(await this.begin(script, overrides));
  }

  /** A script waits for this with `${waitFor(name)}`. */
  signal(name: string): void {
    writeFileSync(join(this.dir, name), '');
  }

  read(name: string): string {
    return readFileSync(join(this.dir, name), 'utf8');
  }

  async probe(path = '/v1/health?level=ready'): Promise<number> {
    const port = /probe on port (\d+)/.exec(this.log)?.[1];
    return (await fetch(`http://127.0.0.1:${port}${path}`)).status;
  }

  /** As `hookline` attaches. The test writes messages to `send`, and reads those that came. */
  attach(options: Partial<AttachOptions>, ...words: string[]) {
    const env = { JUJU_AGENT_SOCKET_ADDRESS: join(this.dir, 'juju/agent.socket') };
    const flag = ['--attach', JSON.stringify({ silenceMs: 60_000, ...options })];
    const child = spawn(join(bin, 'juju-exec'), [...flag, ...words], { env });
    const heard: FromAgent[] = [];
    createInterface({ input: child.stdout }).on('line', (line) => heard.push(JSON.parse(line)));
    const send = (message: ToAgent) => child.stdin.write(`${JSON.stringify(message)}\n`);
    const output = () => heard.map(({ stdout = '' }) => Buffer.from(stdout, 'base64').toString()).join('');
    return {
      child,
      heard,
      send,
      output,
      type: (keys: string) => send({ input: Buffer.from(keys).toString('base64') }),
      shows: (expected: string) => until(() => output().includes(expected)),
      ended: Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr })),
    };
  }

  exec(args: string[], signal?: AbortSignal): Promise<{ code: unknown; stdout: string; stderr: string }> {
    const env = { JUJU_AGENT_SOCKET_ADDRESS: join(this.dir, 'juju/agent.socket') };
    return new Promise((resolve) => {
      execFile(join(bin, 'juju-exec'), args, { env, signal }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  }
}

/** Also gives up when the test's directory is gone, so that no script outlives its test. */
export const waitFor = (name: string): string => `while [ -d $DIR ] && [ ! -e $DIR/${name} ]; do sleep 0.01; done`;
