import { doublingMs } from '../api/backoff.ts';
import type { Result, WorkloadEvent } from '../protocol/requests.ts';

type WithoutId<Event> = Event extends unknown ? Omit<Event, 'id'> : never;
export type Occurrence = WithoutId<WorkloadEvent>;

interface Start {
  event: WorkloadEvent;
  /** How its hook last ended. */
  outcome?: 'succeeded' | 'failed';
  failures: number;
  retry?: NodeJS.Timeout;
}

const maxNotices = 256;
const firstRetryMs = 5_000;
const maxRetryMs = 300_000;

/** The Pebble events whose hooks have yet to run, oldest first. */
export class WorkloadEvents {
  onChange: () => void = () => {};
  #waiting: WorkloadEvent[] = [];
  /** Each container's latest start. Only that one is worth announcing, or announcing again. */
  readonly #starts = new Map<string, Start>();
  readonly #idPrefix = Date.now().toString(36);
  #count = 0;

  get next(): WorkloadEvent | undefined {
    return this.#waiting[0];
  }

  find(id: string | undefined): WorkloadEvent | undefined {
    return this.#waiting.find((event) => event.id === id);
  }

  /** How `pebble-ready` last ended for the container's latest start. Undefined until it has run. */
  outcomeOfStart(container: string): Start['outcome'] {
    return this.#starts.get(container)?.outcome;
  }

  /** False when there is no room. Pebble keeps its notices, so the watcher can bring this one again. */
  add(occurrence: Occurrence): boolean {
    const event = { ...occurrence, id: `${this.#idPrefix}-${++this.#count}` };
    if (event.kind === 'pebble-ready') {
      const earlier = this.#starts.get(event.container);
      clearTimeout(earlier?.retry);
      this.#remove(earlier?.event);
      this.#starts.set(event.container, { event, failures: 0 });
    } else if (this.#waiting.length >= maxNotices) {
      return false;
    }
    this.#offer(event);
    return true;
  }

  /** A failed notice is dropped. A failed `pebble-ready` comes back later, and holds nothing up meanwhile. */
  settle(event: WorkloadEvent, outcome: Result['outcome']): void {
    if (outcome === 'interrupted') return;
    const start = this.#starts.get(event.container);
    if (start?.event === event) start.outcome = outcome;
    this.#remove(event);
    if (outcome === 'failed' && start?.event === event) {
      const delayMs = doublingMs(++start.failures, firstRetryMs, maxRetryMs);
      start.retry = setTimeout(() => this.#offer(event), delayMs);
    }
    this.onChange();
  }

  #offer(event: WorkloadEvent): void {
    this.#waiting.push(event);
    this.onChange();
  }

  #remove(event: WorkloadEvent | undefined): void {
    this.#waiting = this.#waiting.filter((other) => other !== event);
  }
}
