/** What the operator has heard from each agent. It is kept in memory only: the next poll tells a new operator again. */

import type { Ticket } from '../../lifecycle/hooks/hook.ts';
import type { ApplicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Fetching } from '../../lifecycle/status/activity.ts';
import { longestRetryMs } from '../../protocol/limits.ts';
import type { Poll, Progress } from '../../protocol/requests.ts';
import type { CpuQuota } from './cpu-quota.ts';
import type { HeldPoll } from './held-poll.ts';

/** What an agent says about itself in a poll. */
export type Report = Omit<Poll, 'result'>;

/** The job that an agent is running. */
export interface Running {
  ticket: Ticket;
  progress: Progress;
  since: number;
  /** Its age at its last heartbeat, rounded by `shownAge`. */
  ageMs: number;
  /** It runs on a person's terminal. */
  attended?: boolean;
}

export interface AgentSession {
  /** The pod's UID. A new pod gets a new session. */
  pod: string;
  /** When its latest request came. */
  heardAt: number;
  /** How many of its polls are being held, and when the last one ended. An agent is silent while it waits for one. */
  polls: { held: number; endedAt: number };
  /** From its latest poll. */
  report?: Report;
  /** Its latest poll, until that is answered. */
  poll?: HeldPoll;
  running?: Running;
  fetching?: Fetching;
  /** A user's request to end the job that began at `since`. */
  interruption?: { since: number; cause: string };
  /** When the job that ended last was handed out. It identifies a heartbeat that arrives after the result. */
  lastEnded?: number;
  /** When the current wait for `update-status` began, and how long it is as a share of the interval. */
  tick: { from: number; share: number };
}

/** The length is random, so that units that started together do not all run `update-status` together. */
export const newTick = (now: number): AgentSession['tick'] => ({ from: now, share: 0.8 + 0.4 * Math.random() });

/** An agent sends a new poll when it has news or has lost its connection, so only its latest may be given a job. */
export function openPoll(session: AgentSession, report: Report, poll: HeldPoll): void {
  session.poll?.replace();
  session.poll = poll;
  session.report = report;
}

export function closePoll(session: AgentSession, poll: HeldPoll): void {
  if (session.poll === poll) session.poll = undefined;
}

/** Once no agent has reconnected for this long, every live one has had time to retry. */
export const stragglerMs = longestRetryMs + 3000;
const longestReturnMs = 180_000;

/** A leader's silence is measured on the monotonic clock, so that a jump of the node's time moves no leader. */
export class AgentSessions {
  readonly cpuQuota: CpuQuota;
  readonly #now: () => number;
  readonly #byApplication = new Map<ApplicationKey, Map<number, AgentSession>>();
  readonly #leaderToldAt = new Map<ApplicationKey, number>();
  #activeSince = performance.now();
  #silenceFrom = this.#activeSince;

  constructor(cpuQuota: CpuQuota, now: () => number) {
    this.cpuQuota = cpuQuota;
    this.#now = now;
  }

  /** Call this when the operator starts to serve. No agent could reach it before, so silence counts from here. */
  startListening(): void {
    this.#silenceFrom = this.#activeSince = performance.now();
  }

  /**
   * Notes that an agent has reconnected after a takeover, and restarts the count of silence. Thousands of agents take a
   * while to reconnect, and a leader that is still in that queue must not be replaced. The first always counts, however
   * late, since the Service may have been slow to find this replica.
   */
  noteReturn(): void {
    const now = performance.now();
    const isFirst = this.#silenceFrom === this.#activeSince;
    const isOfCrowd = isFirst || now - this.#silenceFrom < stragglerMs;
    if (isOfCrowd && now - this.#activeSince < longestReturnMs) this.#silenceFrom = now;
  }

  /** The time from which an agent that this operator has never heard counts as silent. */
  get listeningSince(): number {
    return this.#now() - (performance.now() - this.#silenceFrom);
  }

  /** How many units' agents have called. */
  get count(): number {
    return this.#byApplication.values().reduce((sum, units) => sum + units.size, 0);
  }

  get(key: ApplicationKey, unit: number, pod: string | undefined): AgentSession | undefined {
    const session = this.#byApplication.get(key)?.get(unit);
    return session?.pod === pod ? session : undefined;
  }

  /** Notes a request from this pod, and gives its session. */
  arrive(key: ApplicationKey, unit: number, pod: string): AgentSession {
    const units = this.#byApplication.get(key) ?? new Map<number, AgentSession>();
    const session = this.get(key, unit, pod) ?? {
      pod,
      heardAt: 0,
      polls: { held: 0, endedAt: 0 },
      tick: newTick(this.#now()),
    };
    session.heardAt = this.#now();
    this.#byApplication.set(key, units.set(unit, session));
    return session;
  }

  /** Makes the held poll of one unit, or those of all of an application's units, look for a job again. */
  wake(key: ApplicationKey, unit?: number): void {
    const units = this.#byApplication.get(key);
    if (unit !== undefined) units?.get(unit)?.poll?.wake();
    else for (const session of units?.values() ?? []) session.poll?.wake();
  }

  forget(key: ApplicationKey): void {
    this.wake(key);
    this.#byApplication.delete(key);
    this.#leaderToldAt.delete(key);
  }

  /** Notes that the leader may have been told that it leads, which restarts the count of its silence. */
  toldLeader(key: ApplicationKey): void {
    this.#leaderToldAt.set(key, performance.now());
  }

  leaderSilentMs(key: ApplicationKey): number {
    return performance.now() - Math.max(this.#silenceFrom, this.#leaderToldAt.get(key) ?? 0);
  }
}
