import { messageOf } from '../api/text.ts';
import type { HeartbeatReply, Job } from '../protocol/job.ts';
import { leaderFreshMs } from '../protocol/limits.ts';
import type { Heartbeat, Progress } from '../protocol/requests.ts';
import type { Copies } from './copies.ts';
import type { OperatorClient } from './operator-client.ts';

const everyMs = 3_000;
/** How long new progress waits for a heartbeat. A quick hook ends first, and sends its progress with its result. */
const afterProgressMs = 200;
/** A heartbeat's timeout. It is under `leaderFreshMs`, so that any answer is still fresh when it arrives. */
const silenceMs = 4_000;
/** The answer once this pod has been force-deleted. Its hook must not write on beside the next pod's. */
const podGone = 410;

export interface HeartbeatOptions {
  job: Job;
  /** When the operator last confirmed the job's snapshot, and so its leadership, by `performance.now()`. */
  vouchedAt: number;
  progress: () => Progress;
  /** Whether the job runs on a person's terminal. */
  isAttended?: () => boolean;
  copies?: Copies;
  abort: (reason: string, fails?: boolean) => void;
  /** Ends the heartbeats. */
  signal: AbortSignal;
}

/** Keeps the operator informed of a running job, and the job informed of its leadership. One request at a time. */
export class Heartbeats {
  readonly #operator: Pick<OperatorClient, 'post'>;
  readonly #options: HeartbeatOptions;
  #leader: boolean;
  #vouchedAt: number;
  #inFlight: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #progressWaits = false;

  constructor(operator: Pick<OperatorClient, 'post'>, options: HeartbeatOptions) {
    this.#operator = operator;
    this.#options = options;
    this.#leader = options.job.snapshot.leader;
    this.#vouchedAt = options.vouchedAt;
    this.#schedule(everyMs);
    options.signal.addEventListener('abort', () => clearTimeout(this.#timer));
  }

  /**
   * Answers `is-leader`. True must hold for 30 s, so this waits for a recent answer from the operator. False is final.
   */
  async isLeader(): Promise<boolean> {
    while (this.#leader && performance.now() - this.#vouchedAt >= leaderFreshMs) {
      this.#options.signal.throwIfAborted();
      await this.#beat();
    }
    return this.#leader;
  }

  progressChanged(): void {
    if (this.#progressWaits) return;
    this.#progressWaits = true;
    if (!this.#inFlight) this.#schedule(afterProgressMs);
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#options.signal.aborted) this.#timer = setTimeout(() => void this.#beat(), delayMs);
  }

  #beat(): Promise<void> {
    this.#inFlight ??= this.#exchange().finally(() => {
      this.#inFlight = undefined;
      this.#schedule(this.#progressWaits ? afterProgressMs : everyMs);
    });
    return this.#inFlight;
  }

  async #exchange(): Promise<void> {
    const { job, progress, isAttended, copies, abort, signal } = this.#options;
    const body = (): Heartbeat => {
      this.#progressWaits = false;
      const attended = isAttended?.() || undefined;
      return { ticket: job.ticket, progress: progress(), attended, copies: copies?.offered };
    };
    try {
      const options = { silenceMs, signal, final: [podGone] };
      const { reply, sentAt } = await this.#operator.post<HeartbeatReply>('/v1/heartbeat', body, options);
      this.#leader &&= reply.leader;
      this.#vouchedAt = sentAt;
      copies?.handBack(reply.wanted);
      if (reply.abort !== undefined) abort(reply.abort, reply.fails);
    } catch (error) {
      if (signal.aborted) return;
      this.#leader = false;
      abort(`the operator refused a heartbeat: ${messageOf(error)}`);
    }
  }
}
