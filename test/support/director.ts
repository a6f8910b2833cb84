// A charm that asks the test what to do. Each of its hooks calls the director, which records the call and answers with
// a bash script. The record outlives the pods, and a test can hold a hook for as long as it likes.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { stringify } from 'yaml';
import { nodeIp } from './cluster.ts';

export interface Call {
  unit: string;
  /** The hook's name, or the action's. */
  hook: string;
  /** The hook with its remote unit, such as `db-relation-joined sql/0`. */
  label: string;
  env: Record<string, string>;
  /** What the script reported with `note KEY VALUE`. */
  notes: Record<string, string>;
  /** Its script has exited, whatever the code. */
  ended: boolean;
}

/** Bash to run in the hook. A promise holds the hook until it resolves. */
export type Script = string | ((call: Call) => string | undefined | Promise<string | undefined>);

export interface CharmParts {
  metadata?: Record<string, unknown>;
  options?: Record<string, unknown>;
  actions?: Record<string, unknown>;
  /** Changes the charm's bytes, and reaches hooks as `REVISION`. */
  revision?: number;
}

export class Director {
  readonly calls: Call[] = [];
  readonly #scripts: { who: string; hook: string | RegExp; script: Script }[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer((socket) => void this.#direct(socket).catch(() => socket.destroy()));

  async start(): Promise<void> {
    await once(this.#server.listen(0, nodeIp), 'listening');
  }

  stop(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** `who` is a unit, an application or `*`. Every script that matches runs, in order. Gives a function that removes it. */
  on(who: string, hook: string | RegExp, script: Script): () => void {
    const entry = { who, hook, script };
    this.#scripts.push(entry);
    return () => void this.#scripts.splice(this.#scripts.indexOf(entry), 1);
  }

  /** Holds the next such hook. `reached` resolves when it has started, and `release` lets it run its script. */
  hold(who: string, hook: string | RegExp): { reached: Promise<Call>; release: (script?: string) => void } {
    const reached = Promise.withResolvers<Call>();
    const released = Promise.withResolvers<string | undefined>();
    const remove = this.on(who, hook, (call) => {
      remove();
      reached.resolve(call);
      return released.promise;
    });
    return { reached: reached.promise, release: released.resolve };
  }

  callsOf(unit: string, hook?: string): Call[] {
    return this.calls.filter(
      (call) => call.unit === unit && (hook ? call.hook === hook : call.hook !== 'update-status'),
    );
  }

  /** The labels of the hooks that have started on a unit, without `update-status`. */
  hooks(unit: string): string[] {
    return this.callsOf(unit).map(({ label }) => label);
  }

  /** Starts the record afresh. */
  forget(): void {
    this.calls.length = 0;
  }

  files(name: string, { metadata, options, actions, revision = 1 }: CharmParts = {}): Record<string, string> {
    const dispatch = `#!/bin/bash
      export REVISION=${revision}
      exec 3<>/dev/tcp/${nodeIp}/${(this.#server.address() as AddressInfo).port} || exit 0
      for name in REVISION \${!JUJU_*}; do printf '%s=%s\\t' "$name" "\${!name}"; done >&3
      echo >&3
      IFS= read -r script <&3
      printf -v script %b "$script"
      note() { printf '%s\\t%s\\n' "$1" "\${2//$'\\n'/$'\\x1f'}" >&3; }
      # Waiting for the answer means that the director has the notes before the hook ends.
      trap 'echo >&3; read -r <&3 || true' EXIT
      set -e
      eval "$script"
    `;
    return {
      'metadata.yaml': stringify({
        name,
        summary: 'A charm for tests',
        description: 'It does as it is told.',
        ...metadata,
      }),
      ...(options && { 'config.yaml': stringify({ options }) }),
      ...(actions && { 'actions.yaml': stringify(actions) }),
      dispatch: dispatch.replace(/^ +/gm, ''),
    };
  }

  async #direct(socket: Socket): Promise<void> {
    this.#sockets.add(socket);
    socket
      .setNoDelay()
      .on('error', () => {})
      .once('close', () => this.#sockets.delete(socket));
    const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
    const pairs = String((await lines.next()).value)
      .split('\t')
      .filter(Boolean);
    const env = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s)));
    const hook = env.JUJU_DISPATCH_PATH.split('/')[1];
    const call: Call = {
      unit: env.JUJU_UNIT_NAME,
      hook,
      label: `${hook} ${env.JUJU_REMOTE_UNIT ?? ''}`.trim(),
      env,
      notes: {},
      ended: false,
    };
    this.calls.push(call);

    const matching = this.#scripts.filter(
      (one) =>
        ['*', call.unit, call.unit.split('/')[0]].includes(one.who) &&
        (typeof one.hook === 'string' ? one.hook === hook : one.hook.test(hook)),
    );
    const scripts = await Promise.all(
      matching.map(({ script }) => (typeof script === 'string' ? script : script(call))),
    );
    socket.write(`${scripts.join('\n').replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`);
    for (let line = await lines.next(); line.value; line = await lines.next()) {
      const [key, value] = line.value.split(/\t(.*)/s);
      call.notes[key] = value.replaceAll('\x1f', '\n');
    }
    call.ended = true;
    socket.end('\n');
  }
}
