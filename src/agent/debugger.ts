/** `debug-hooks` and `debug-code`: while a person is attached, the jobs that they asked for run on their terminal. */
import type { AttachOptions, DebugOptions } from '../protocol/attach.ts';
import type { Result } from '../protocol/requests.ts';
import { Attachment } from './attachment.ts';
import type { Command } from './launcher.ts';
import type { Pod } from './pod.ts';
import type { Caller } from './tool-server.ts';

export class DebugSession {
  readonly attachment: Attachment;
  readonly #pod: Pod;
  readonly #options: DebugOptions;
  #held: string | undefined;

  constructor(pod: Pod, attachment: Attachment, options: DebugOptions) {
    this.#pod = pod;
    this.attachment = attachment;
    this.#options = options;
    attachment.send({ debug: { kind: 'waiting' } });
  }

  get isHolding(): boolean {
    return this.#held !== undefined;
  }

  /** What to run for this hook or action, if the person wants it. `file` is what would run otherwise. */
  hold(name: string, file: string | undefined, env: Command['env']): Command | undefined {
    const { names, at } = this.#options;
    if (names.length > 0 && !names.includes(name)) return undefined;
    const shell = { file: 'bash', args: ['--norc'], env: { ...env, PS1: '$JUJU_UNIT_NAME $JUJU_DISPATCH_PATH \\$ ' } };
    const command = at === undefined ? shell : file && { file, env: { ...env, JUJU_DEBUG_AT: at } };
    if (!command) return undefined;
    this.#held = name;
    this.attachment.send({ debug: { kind: 'holding', name } });
    return this.attachment.onTerminal(command, this.#pod.shim);
  }

  release({ exitCode, cause }: Pick<Result, 'exitCode' | 'cause'>): void {
    this.attachment.dropInput();
    this.attachment.send({ debug: { kind: 'released', name: this.#held ?? '', exitCode, cause } });
    this.#held = undefined;
  }
}

/** A unit has one session at most. */
export class Debugger {
  readonly #pod: Pod;
  #session: DebugSession | undefined;

  constructor(pod: Pod) {
    this.#pod = pod;
  }

  get session(): DebugSession | undefined {
    return this.#session;
  }

  /** Throws what the caller should be told. */
  accept(caller: Caller, options: AttachOptions, debug: DebugOptions): void {
    if (this.#session) throw new Error(`somebody is debugging ${this.#pod.unit} already`);
    if (!options.size || !Array.isArray(debug.names)) throw new Error('a debug session needs a terminal, and names');
    const attachment = new Attachment(caller, options);
    attachment.gone.addEventListener('abort', () => (this.#session = undefined));
    this.#session = new DebugSession(this.#pod, attachment, debug);
  }

  /** A held hook would use up the pod's grace period, in which `stop` has to run. */
  terminate(): void {
    if (this.#session?.isHolding) this.#session.attachment.close('the pod is terminating');
  }
}
