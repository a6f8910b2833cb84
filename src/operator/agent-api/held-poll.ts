/**
 * The state machine of one long poll: look for a job, wait, and look again, until there is something to answer.
 *
 *     due ──look──▶ looking ──sleep──▶ waiting
 *      ▲               │                  │
 *      └─────wake──────┴───────wake───────┘        any state ──replace──▶ replaced
 *
 * A wake-up during a look makes the poll due again, since the look may have read the state from before the change.
 * So no wake-up is lost, and any number of them costs one more look.
 */
import type { PollReply } from '../../protocol/job.ts';
import { pollHoldMs } from '../../protocol/limits.ts';

type State = 'due' | 'looking' | 'waiting' | 'replaced';
type Event = 'look' | 'sleep' | 'wake' | 'replace';

/** An event that a state does not list changes nothing. */
const transitions: Record<State, Partial<Record<Event, State>>> = {
  due: { look: 'looking', replace: 'replaced' },
  looking: { sleep: 'waiting', wake: 'due', replace: 'replaced' },
  waiting: { wake: 'due', replace: 'replaced' },
  replaced: {},
};

/** A hold is extended only if it would end within this long of the end of the first. */
const longestExtensionMs = 8 * pollHoldMs;

export type Answer = Pick<PollReply, 'next' | 'ready' | 'edits'>;

export interface Look extends Answer {
  /** When time alone may bring a job. */
  until?: number;
}

export interface HoldOptions<L extends Look> {
  /** What the agent's readiness probe answers now. A look that says otherwise ends the poll. */
  ready: boolean;
  /** When the first hold ends. Without it, the first look is answered whatever it finds. */
  holdUntil?: number;
  /** Gives undefined if the poll was cancelled before it got the lock. */
  look(): Promise<L | undefined>;
  /** Called when a hold has ended with nothing to do. True starts another, and false answers `idle`. */
  extend(look: L): boolean;
}

export class HeldPoll {
  readonly #signal: AbortSignal;
  readonly #now: () => number;
  #state: State = 'due';
  #endWait?: () => void;

  /** `signal` aborts when the agent hangs up or the operator shuts down. */
  constructor(signal: AbortSignal, now: () => number) {
    this.#signal = signal;
    this.#now = now;
  }

  get isReplaced(): boolean {
    return this.#state === 'replaced';
  }

  /** A cancelled poll must not be given a job, as no agent may be reading its answer. */
  get isCancelled(): boolean {
    return this.isReplaced || this.#signal.aborted;
  }

  /** Something has changed that may bring a job. */
  wake(): void {
    this.#on('wake');
  }

  /** The same agent has sent a later poll. */
  replace(): void {
    this.#on('replace');
  }

  async answer<L extends Look>({ ready, holdUntil = -Infinity, look, extend }: HoldOptions<L>): Promise<Answer> {
    const limit = holdUntil + longestExtensionMs;
    let until = holdUntil;
    while (!this.isCancelled) {
      this.#on('look');
      const found = await look();
      if (!found) break;
      if (found.edits) return { next: 'idle', ready, edits: found.edits };
      if (found.next !== 'idle' || found.ready !== ready) return { next: found.next, ready: found.ready };
      const now = this.#now();
      if (now >= until) {
        until = now + pollHoldMs;
        if (until >= limit || !extend(found)) break;
      }
      await this.#sleep(Math.min(until, found.until ?? Infinity));
    }
    return { next: 'idle', ready };
  }

  #on(event: Event): void {
    this.#state = transitions[this.#state][event] ?? this.#state;
    if (this.#state !== 'waiting') this.#endWait?.();
  }

  async #sleep(until: number): Promise<void> {
    this.#on('sleep');
    if (this.#state !== 'waiting' || this.#signal.aborted) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const wake = () => this.wake();
    const timer = setTimeout(wake, Math.max(1, until - this.#now()));
    this.#signal.addEventListener('abort', wake);
    this.#endWait = resolve;
    await promise;
    this.#endWait = undefined;
    clearTimeout(timer);
    this.#signal.removeEventListener('abort', wake);
  }
}
