/** Limits that keep one busy or hostile pod from using up the operator's memory. */
import type { Socket } from 'node:net';
import { HttpError } from '../../../api/http-error.ts';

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

/** Limits each pod's open connections. The oldest is closed to make room, since after a network fault it is dead. */
export class Connections {
  readonly #most: number;
  readonly #byPod = new Map<string, Set<Socket>>();

  constructor(most: number) {
    this.#most = most;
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
