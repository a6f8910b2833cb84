/**
 * What makes thousands of idle TLS connections cheap. Each agent keeps one open, so 1 KiB for each is 5 MiB at 5,000
 * units. None of this decides what an agent is told. `npm run bench -- fleet` measures the whole.
 */
import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { pollHoldMs } from '../../../protocol/limits.ts';

/** Saves 9 KiB a connection: the keys that Node's default, a post-quantum key exchange, would leave with it. */
export const keyExchanges = 'X25519:P-256';

/**
 * Saves time after a restart, when all agents connect at once. Node accepts one connection per listener in each
 * iteration of its event loop, and those are then slow, so several listeners share the port.
 */
export const listenerCount = 8;

/** Saves handshakes with agents that have given up waiting. Past this many waiting connections, agents back off. */
export const backlog = 512;

/** Saves up to the size of a download, since a TLS connection keeps a buffer as large as its largest write. */
export function* slices(bytes: Buffer, sliceBytes = 64 * 1024): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += sliceBytes) yield bytes.subarray(at, at + sliceBytes);
}

/**
 * A socket that is read 1,000 bytes at a time, for TLS to run over. Saves some 50 KiB a connection: Node's TLS
 * gives a plain socket a read buffer of 64 KiB. This one gets 1 KiB, which grows only if a read fills it.
 */
export class SlicedSocket extends Duplex {
  readonly #socket: Socket;

  constructor(socket: Socket) {
    super({ allowHalfOpen: false });
    this.#socket = socket;
    socket.on('data', (bytes: Buffer) => {
      for (const slice of slices(bytes, 1000)) if (!this.push(slice)) socket.pause();
    });
    socket.on('end', () => this.push(null));
    // After an orderly end there may be slices left to read. This closes by itself once they have been.
    socket.on('close', () => socket.readableEnded || this.destroy());
  }

  override _read(): void {
    this.#socket.resume();
  }

  override _write(bytes: Buffer, _: BufferEncoding, done: (error?: Error | null) => void): void {
    this.#socket.write(bytes, done);
  }

  override _final(done: () => void): void {
    this.#socket.end(() => done());
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#socket.destroy();
    done(error);
  }
}

/**
 * Saves 3 KiB for each held poll. In this process V8 keeps the fields of a plain `ServerResponse` in a hash table, and
 * those of a subclass inside the object.
 */
export class SmallResponse extends ServerResponse {}

/** Gives the request's `Authorization` header and forgets it. Saves 1 KiB for as long as a poll is held. */
export function takeAuthorization(request: IncomingMessage): string | undefined {
  const { authorization } = request.headers;
  request.headers.authorization = undefined;
  request.rawHeaders.length = 0;
  return authorization;
}

/** A poll with a large body is answered at once. Saves a copy of its result on each side for the length of a hold. */
export const isLargeBody = (bytes: number): boolean => bytes > 64 * 1024;

/** With its headers, an answer of this size still fits the write buffer of 1 KiB that a TLS connection starts with. */
const smallAnswerBytes = 512;

/** The connections whose write buffer has grown. It grows by 16 KiB or more, and never shrinks. */
const grown = new WeakSet<Socket>();

export function noteAnswer(socket: Socket, bytes: number): void {
  if (bytes > smallAnswerBytes) grown.add(socket);
}

/**
 * Whether to close a connection after this answer, so that the agent opens a new one. Saves the grown buffer of each
 * idle agent. A busy agent's polls are short, so it keeps its connection and pays for no handshake.
 */
export const shouldReconnect = (socket: Socket, heldMs: number): boolean => heldMs >= pollHoldMs && grown.has(socket);

/**
 * Keeps a poll open by sending a space, which JSON allows before a value. Saves an idle follower seven requests in
 * eight. Gives false for a connection whose buffer has grown: that poll must be answered for the agent to reconnect.
 */
export function sendKeepAlive(socket: Socket, response: ServerResponse): boolean {
  if (grown.has(socket)) return false;
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'application/json' });
  response.write(' ');
  return true;
}
