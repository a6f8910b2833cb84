import type { Snapshot } from '../../protocol/job.ts';
import { counts } from '../../protocol/limits.ts';
import type { Progress } from '../../protocol/requests.ts';

type StatusField = 'status' | 'applicationStatus';

/** What a job has set that takes effect at once, and stays even if the job fails. */
export class ProgressRecord {
  readonly latest: Progress = {};
  readonly #snapshot: Snapshot;
  readonly #changed: () => void;
  /** The statuses that a heartbeat has carried. After that, setting the original status again must be sent too. */
  readonly #reported = new Set<StatusField>();

  constructor(snapshot: Snapshot, changed: () => void) {
    this.#snapshot = snapshot;
    this.#changed = changed;
  }

  setStatus(field: StatusField, status: NonNullable<Progress['status']>): void {
    this.latest[field] = status;
    if (this.#isNews(field)) this.#changed();
  }

  setVersion(version: string): void {
    this.latest.workloadVersion = version;
    this.#changed();
  }

  addActionLog(message: string): void {
    this.latest.actionLog = [...(this.latest.actionLog ?? []), { at: Date.now(), message }].slice(
      -counts.actionLogLines,
    );
    this.#changed();
  }

  /** What to send the operator now. */
  report(): Progress {
    const report = { ...this.latest };
    for (const field of ['status', 'applicationStatus'] as const) {
      if (this.#isNews(field)) this.#reported.add(field);
      else delete report[field];
    }
    return report;
  }

  #isNews(field: StatusField): boolean {
    const [now, before] = [this.latest[field], this.#snapshot[field]];
    if (!now) return false;
    // An application's status is derived from its units' until it is set, so setting even the same words is a change.
    if (field === 'applicationStatus' && this.#snapshot.applicationStatus?.derived) return true;
    return this.#reported.has(field) || now.state !== before?.state || now.message !== before.message;
  }
}
