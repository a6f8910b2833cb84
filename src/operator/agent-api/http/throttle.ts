/** What keeps one busy or hostile pod from swelling the operator's memory. */
import type { Socket } from 'node:net';
import { HttpError } from './http-error.ts';

/** Counts what is in use, by key and in all. What does not fit is refused at once, so nothing queues in memory. */
export class InFlightLimit {
  readonly #limits: { each: number; total: number; what: string };
  readonly #used = new Map<string, number>();
  #total = 0;

  constructor(limits: { each: number; total: number; what: string }) {
    this.#limits = limits;
  }

  async using<T>(key: string, amount: number, work: () => Promise<T>): Promise<T> {
    const { each, total, what } = this.#limits;
    if ((this.#used.get(key) ?? 0) + amount > each || this.#total + amount > total) {
      throw new HttpError(429, `too many ${what} at once`);
    }
    this.#add(key, amount);
    try {
      return await work();
    } finally {
      this.#add(key, -amount);
    }
  }

  #add(key: string, amount: number): void {
    const used = (this.#used.get(key) ?? 0) + amount;
    if (used > 0) this.#used.set(key, used);
    else this.#used.delete(key);
    this.#total += amount;
  }
}

const smallAnswerBytes = 512;

/** Each pod's open connections. Past the limit its oldest is closed: after a network fault, that one is dead anyway. */
export class Connections {
  readonly #most: number;
  readonly #byPod = new Map<string, Set<Socket>>();
  readonly #swollen = new WeakSet<Socket>();

  constructor(most: number) {
    this.#most = most;
  }

  /** A TLS connection starts with a buffer of 1 KiB. An answer that overflows it adds 16 KiB or more, for good. */
  noteAnswer(socket: Socket, bytes: number): void {
    if (bytes > smallAnswerBytes) this.#swollen.add(socket);
  }

  isSwollen(socket: Socket): boolean {
    return this.#swollen.has(socket);
  }

  note(pod: string, socket: Socket): void {
    const open = this.#byPod.get(pod) ?? new Set<Socket>();
    if (open.has(socket) || socket.destroyed) return;
    const forget = (closed: Socket) => {
      if (open.delete(closed) && open.size === 0) this.#byPod.delete(pod);
    };
    this.#byPod.set(pod, open.add(socket));
    socket.once('close', () => forget(socket));
    const [oldest] = open;
    if (oldest && open.size > this.#most) forget(oldest.destroy());
  }
}
