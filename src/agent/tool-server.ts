/**
 * The agent's end of the socket that shim.c calls. Numbers are 32 bits, big-endian.
 *
 * From the shim come frames: a length, then that many bytes. The first holds the tool's name, context id, directory
 * and arguments, each ending in NUL. Any others are stdin, which an empty frame ends.
 *
 * To the shim go a letter and a number: `o` or `e` and a length, then that much stdout or stderr; `i` to ask for
 * stdin; `f` to ask for stdin while output goes on; `x` and the exit code.
 */
import { createServer, type Server, type Socket } from 'node:net';
import { limits } from '../protocol/limits.ts';
import type { Stream } from './log.ts';
import type { Invocation, ToolOutput } from './tools/tool.ts';

export interface Caller extends Invocation {
  contextId: string;
  write(stream: Stream, data: Buffer | string): void;
  exit(output: ToolOutput): void;
  onGone(listener: () => void): void;
  /** Passes on stdin as it comes. An empty chunk ends it. */
  followStdin(listener: (chunk: Buffer) => void): void;
  /** How many bytes of output have yet to be sent. */
  readonly backlog: number;
}

export function serveTools(path: string, handle: (caller: Caller) => void): Server {
  return createServer((socket) => new Connection(socket, handle)).listen(path);
}

/** `hookline-shim terminal` reads the same on its stdin: `k` and a length, then that many keys; `w` and a size. */
export function message(kind: 'o' | 'e' | 'i' | 'f' | 'x' | 'k' | 'w', number: number): Buffer {
  const header = Buffer.allocUnsafe(5);
  header[0] = kind.charCodeAt(0);
  header.writeUInt32BE(number, 1);
  return header;
}

function output(stream: Stream, data: Buffer | string | undefined): Buffer[] {
  if (!data) return [];
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  return [message(stream === 'stdout' ? 'o' : 'e', bytes.length), bytes];
}

class Connection implements Caller {
  name = '';
  contextId = '';
  cwd = '';
  args: string[] = [];
  readonly #socket: Socket;
  #unread: Buffer | undefined;
  #onFrame: ((frame: Buffer) => void) | undefined;

  constructor(socket: Socket, handle: (caller: Caller) => void) {
    this.#socket = socket;
    this.#onFrame = (frame) => {
      this.#onFrame = undefined;
      [this.name = '', this.contextId = '', this.cwd = '/', ...this.args] = frame.toString().split('\0').slice(0, -1);
      handle(this);
    };
    // A caller that was killed needs no answer.
    socket.on('error', () => {}).on('data', (chunk: Buffer) => this.#receive(chunk));
  }

  readStdin(): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const frames: Buffer[] = [];
      let bytes = 0;
      this.#onFrame = (frame) => {
        bytes += frame.length;
        if (bytes > limits.request) reject(new Error(`stdin is over the limit of ${limits.request} bytes`));
        else if (frame.length === 0) resolve(Buffer.concat(frames));
        else frames.push(frame);
      };
      this.#socket.write(message('i', 0));
    });
  }

  followStdin(listener: (chunk: Buffer) => void): void {
    this.#onFrame = listener;
    this.#socket.write(message('f', 0));
  }

  get backlog(): number {
    return this.#socket.writableLength;
  }

  write(stream: Stream, data: Buffer | string): void {
    if (this.#socket.writable) this.#socket.write(Buffer.concat(output(stream, data)));
  }

  exit({ code, stdout, stderr }: ToolOutput): void {
    const socket = this.#socket;
    if (!socket.writable) return;
    const reply = Buffer.concat([...output('stdout', stdout), ...output('stderr', stderr), message('x', code)]);
    socket.write(reply, () => socket.destroy());
  }

  onGone(listener: () => void): void {
    this.#socket.once('close', listener);
  }

  #receive(chunk: Buffer): void {
    let data = this.#unread ? Buffer.concat([this.#unread, chunk]) : chunk;
    while (data.length >= 4) {
      const end = 4 + data.readUInt32BE();
      if (end > limits.request) this.#socket.destroy();
      if (data.length < end) break;
      this.#onFrame?.(data.subarray(4, end));
      data = data.subarray(end);
    }
    this.#unread = data.length > 0 ? data : undefined;
  }
}
