/** Keeps the pod's charm folder at the edits that `hookline deploy --watch` has made. It acts only between jobs. */
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../api/text.ts';
import type { Touched } from '../charm/edits.ts';
import type { EditsOrder } from '../protocol/job.ts';
import { limits } from '../protocol/limits.ts';
import type { EditsReport } from '../protocol/requests.ts';
import type { Downloads } from './downloads.ts';
import type { Log } from './log.ts';
import type { Pod } from './pod.ts';
import { truncate } from './text.ts';

interface EditsRecord extends Touched {
  sha256?: string;
}

/** Stands for the digest while files change. It matches no order, so after a restart the order comes again. */
const partial = 'partial';

export class Edits {
  readonly #dir: string;
  /** In the charm's folder, so that it goes if that does. */
  readonly #recordFile: string;
  readonly #downloads: Downloads;
  readonly #log: Log;
  #failed: EditsReport | undefined;

  constructor(pod: Pod, downloads: Downloads, log: Log) {
    this.#dir = pod.charmDir;
    this.#recordFile = join(pod.charmDir, '.hookline-edits');
    this.#downloads = downloads;
    this.#log = log;
  }

  get report(): EditsReport {
    return this.#failed ?? { sha256: this.#record().sha256 };
  }

  /** A failure is reported as the outcome of this order, so that it is not given again and again. */
  async carryOut({ sha256, charm }: EditsOrder): Promise<void> {
    try {
      await this.#downloads.ensureCharm(charm);
      using edits = sha256 ? await this.#downloads.edits(sha256) : undefined;
      // Newer edits have replaced these. The operator may need a moment to see that.
      if (sha256 && !edits) return await sleep(50);

      using fetched = new DisposableStack();
      const { applyEdits } = await import('../charm/edits.ts');
      const touched = await applyEdits({
        dir: this.#dir,
        edits: edits?.path,
        before: this.#record(),
        intend: (touched) => this.#store({ ...touched, sha256: partial }),
        fetchCharm: async () => fetched.use(await this.#downloads.archive(charm)).path,
      });
      if (sha256) this.#store({ ...touched, sha256 });
      else rmSync(this.#recordFile);
      this.#failed = undefined;
      this.#log.agent('INFO', sha256 ? `applied the edits ${sha256.slice(0, 12)}` : 'discarded the edits');
    } catch (error) {
      this.#failed = { sha256, problem: truncate(messageOf(error), limits.message) };
      this.#log.agent('ERROR', `cannot apply the edits: ${messageOf(error)}`);
    }
  }

  #record(): EditsRecord {
    const none = { paths: [], folders: [] };
    try {
      return existsSync(this.#recordFile) ? JSON.parse(readFileSync(this.#recordFile, 'utf8')) : none;
    } catch {
      // The charm can write here too.
      return none;
    }
  }

  #store(record: EditsRecord): void {
    writeFileSync(`${this.#recordFile}.new`, JSON.stringify(record));
    renameSync(`${this.#recordFile}.new`, this.#recordFile);
  }
}
