/** The agent's end of a person's connection, which `protocol/attach.ts` describes. */
import { PassThrough } from 'node:stream';
import { type AttachOptions, type FromAgent, personLeft, type Size, type ToAgent } from '../protocol/attach.ts';
import { limits } from '../protocol/limits.ts';
import type { Command } from './launcher.ts';
import type { Stream } from './log.ts';
import { type Caller, message } from './tool-server.ts';

/** A terminal's output is dropped while this much waits to be sent, or `yes` would fill the agent's memory. */
const backlogBytes = 4 * 1024 * 1024;

const resize = ([rows, columns]: Size): Buffer => message('w', (rows & 0xffff) * 0x10000 + (columns & 0xffff));

export class Attachment {
  readonly #caller: Caller;
  readonly #gone = new AbortController();
  readonly #silence: NodeJS.Timeout;
  #size: Size | undefined;
  #input: PassThrough | undefined;
  #owesTaken = false;
  #unread = '';

  constructor(caller: Caller, { silenceMs, size, debug }: AttachOptions) {
    this.#caller = caller;
    this.#size = size;
    // A command's input waits until it runs. Keys that are typed between two hooks are for neither.
    if (!debug) this.#openInput();
    this.#silence = setTimeout(() => this.close('the connection has been silent for too long'), silenceMs);
    caller.onGone(() => this.close(personLeft));
    caller.followStdin((chunk) => (chunk.length > 0 ? this.#receive(chunk) : this.close(personLeft)));
  }

  /** Aborts once the person has gone. */
  get gone(): AbortSignal {
    return this.#gone.signal;
  }

  get hasTerminal(): boolean {
    return this.#size !== undefined;
  }

  /** The command on a terminal of its own, which the shim makes and relays. */
  onTerminal({ file, args = [], env }: Command, shim: string): Command {
    const capture: Command['capture'] = (_, chunk) => {
      if (this.#caller.backlog < backlogBytes) this.write('stdout', chunk);
    };
    return { file: shim, args: ['terminal', file, ...args], env, stdin: this.input, capture };
  }

  get input(): PassThrough {
    return this.#input ?? this.#openInput();
  }

  /** Drops the input that a command has left unread. */
  dropInput(): void {
    this.#input = undefined;
    this.#acknowledge();
  }

  write(stream: Stream, data: Buffer | string): void {
    this.send({ [stream]: Buffer.from(data).toString('base64') });
  }

  send(sent: FromAgent): void {
    this.#caller.write('stdout', `${JSON.stringify(sent)}\n`);
  }

  close(reason: string): void {
    clearTimeout(this.#silence);
    this.#caller.exit({ code: 1, stderr: `ERROR ${reason}\n` });
    this.#gone.abort();
  }

  #openInput(): PassThrough {
    this.#input = new PassThrough().on('error', () => {});
    if (this.#size) this.#input.write(resize(this.#size));
    return this.#input;
  }

  #receive(chunk: Buffer): void {
    if (this.gone.aborted) return;
    this.#silence.refresh();
    const lines = (this.#unread + chunk.toString('latin1')).split('\n');
    this.#unread = lines.pop() ?? '';
    try {
      if (this.#unread.length > limits.request) throw new Error('too long');
      for (const line of lines) this.#handle(JSON.parse(line));
    } catch {
      this.close('--attach is for the hookline command, and got something else on its stdin');
    }
  }

  #handle({ input, inputEnded, size }: ToAgent): void {
    if (input !== undefined) this.#take(Buffer.from(input, 'base64'));
    else if (inputEnded) this.#input?.end();
    else if (size && this.#size) {
      this.#size = size;
      this.#input?.write(resize(size));
    } else this.send({});
  }

  #take(data: Buffer): void {
    this.#owesTaken = true;
    if (!this.#input) this.#acknowledge();
    const framed = this.hasTerminal ? Buffer.concat([message('k', data.length), data]) : data;
    this.#input?.write(framed, () => this.#acknowledge());
  }

  #acknowledge(): void {
    if (this.#owesTaken) this.send({ taken: true });
    this.#owesTaken = false;
  }
}
