/** What the operator has heard from its agents. None of it is stored: a new operator hears it again at the next poll. */

import type { Ticket } from '../../lifecycle/hooks/hook.ts';
import type { ApplicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Fetching } from '../../lifecycle/status/activity.ts';
import { longestRetryMs } from '../../protocol/limits.ts';
import type { Poll, Progress } from '../../protocol/requests.ts';
import type { CpuQuota } from './cpu-quota.ts';

export interface Running {
  ticket: Ticket;
  progress: Progress;
  since: number;
  /** At its last heartbeat, as `shownAge` gives it. */
  ageMs: number;
}

export interface AgentSession {
  pod: string;
  /** When its latest request came. */
  heardAt: number;
  /** How many of its polls are being held, and when the last one ended. It has no cause to call meanwhile. */
  polls: { held: number; endedAt: number };
  /** Its latest poll. */
  report?: Omit<Poll, 'result'>;
  running?: Running;
  fetching?: Fetching;
  /** A person's word to end the job that began at `since`. */
  interruption?: { since: number; cause: string };
  /** When the last job that has ended was handed out. A heartbeat of it may still be on its way. */
  lastEnded?: number;
  /** When the current wait for `update-status` began, and how long it is as a share of the interval. */
  tick: { from: number; share: number };
  /** Ends the wait of its parked poll. */
  wake?: () => void;
}

export const newTick = (): AgentSession['tick'] => ({ from: Date.now(), share: 0.8 + 0.4 * Math.random() });

const stragglerMs = longestRetryMs + 3000;
const longestReturnMs = 180_000;

export class AgentSessions {
  readonly cpuQuota: CpuQuota;
  readonly #byApplication = new Map<ApplicationKey, Map<number, AgentSession>>();
  readonly #leaderToldAt = new Map<ApplicationKey, number>();
  #activeSince = performance.now();
  #silenceFrom = this.#activeSince;

  constructor(cpuQuota: CpuQuota) {
    this.cpuQuota = cpuQuota;
  }

  /** Silence counts only from here: until now there was nobody to hear. */
  startListening(): void {
    this.#silenceFrom = this.#activeSince = performance.now();
  }

  /** Thousands of agents take a while to get back in. Until they stop coming, a silent leader may be one of them. */
  noteReturn(): void {
    const now = performance.now();
    if (now - this.#silenceFrom < stragglerMs && now - this.#activeSince < longestReturnMs) this.#silenceFrom = now;
  }

  /** The time from which an agent that this operator has never heard counts as silent. */
  get listeningSince(): number {
    return Date.now() - (performance.now() - this.#silenceFrom);
  }

  get(key: ApplicationKey, unit: number, pod: string | undefined): AgentSession | undefined {
    const session = this.#byApplication.get(key)?.get(unit);
    return session?.pod === pod ? session : undefined;
  }

  arrive(key: ApplicationKey, unit: number, pod: string): AgentSession {
    const units = this.#byApplication.get(key) ?? new Map<number, AgentSession>();
    const session = this.get(key, unit, pod) ?? { pod, heardAt: 0, polls: { held: 0, endedAt: 0 }, tick: newTick() };
    session.heardAt = Date.now();
    this.#byApplication.set(key, units.set(unit, session));
    return session;
  }

  /** Has the parked polls of one unit, or of all of an application's, look again. */
  wake(key: ApplicationKey, unit?: number): void {
    const units = this.#byApplication.get(key);
    if (unit !== undefined) units?.get(unit)?.wake?.();
    else for (const session of units?.values() ?? []) session.wake?.();
  }

  forget(key: ApplicationKey): void {
    this.wake(key);
    this.#byApplication.delete(key);
    this.#leaderToldAt.delete(key);
  }

  toldLeader(key: ApplicationKey): void {
    this.#leaderToldAt.set(key, performance.now());
  }

  leaderSilentMs(key: ApplicationKey): number {
    return performance.now() - Math.max(this.#silenceFrom, this.#leaderToldAt.get(key) ?? 0);
  }
}
