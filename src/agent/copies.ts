/**
 * The pod's own copies of its charm's archive and of the resources that it has fetched. An operator's cache goes with
 * its pod, and the source may be gone by then, so the agent hands these back when asked.
 */
import { mkdirSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../api/text.ts';
import { counts, requestMs } from '../protocol/limits.ts';
import type { Log } from './log.ts';
import { type OperatorClient, Refusal } from './operator-client.ts';

/** After a failure, a copy is not offered for this long. */
const restMs = 60_000;

export class Copies {
  readonly #dir: string;
  readonly #operator: OperatorClient;
  readonly #log: Log;
  /** A copy is left out while it is on its way, so that the operator does not ask for it again. */
  readonly #offered: Set<string>;
  #sending = Promise.resolve();
  /** False for a charm that is stored in the cluster, with all its resources. */
  mayBeLast = false;

  constructor(stateDir: string, operator: OperatorClient, log: Log) {
    this.#dir = join(stateDir, 'copies');
    this.#operator = operator;
    this.#log = log;
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    this.#offered = new Set(readdirSync(this.#dir));
  }

  /** Their digests. */
  get offered(): string[] {
    return [...this.#offered].slice(0, counts.copies);
  }

  /** Resolves once all that has been asked for so far is sent, or given up. */
  get sent(): Promise<void> {
    return this.#sending;
  }

  /** Takes over a file whose digest has been checked. */
  keep(path: string, sha256: string): void {
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    renameSync(path, join(this.#dir, sha256));
    this.#offered.add(sha256);
  }

  /** Sends them in the background, one at a time, so that no hook waits. */
  handBack(wanted: string[] = []): void {
    for (const sha256 of wanted) {
      if (this.#offered.delete(sha256)) this.#sending = this.#sending.then(() => this.#send(sha256));
    }
  }

  async #send(sha256: string): Promise<void> {
    const path = join(this.#dir, sha256);
    const name = `its copy of ${sha256.slice(0, 12)}`;
    try {
      const options = { silenceMs: requestMs, signal: AbortSignal.timeout(requestMs), final: [404] };
      await this.#operator.put(`/v1/copies/${sha256}`, { path, bytes: statSync(path).size }, options);
      this.#offered.add(sha256);
      this.#log.agent('INFO', `gave the operator ${name}`);
    } catch (error) {
      this.#log.agent('WARNING', `cannot give the operator ${name}: ${messageOf(error)}`);
      if (!isSpoilt(error)) setTimeout(() => this.#offered.add(sha256), restMs).unref();
    }
  }
}

/** The charm can write here too, so a copy may have been changed or deleted. */
const isSpoilt = (error: unknown): boolean =>
  error instanceof Refusal ? error.status !== 404 : (error as NodeJS.ErrnoException).code === 'ENOENT';
