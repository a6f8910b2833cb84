import type { Application } from '../../api/application.ts';
import { hasTrait } from '../../api/reasons.ts';
import type { Verdict } from '../../api/verdict.ts';
import { keyOf } from './cluster.ts';

const keyFor = ({ metadata }: Application): string => keyOf(metadata.namespace, metadata.name);
const versionOf = ({ metadata }: Application): string => `${metadata.uid} ${metadata.generation}`;

/**
 * The Applications whose current spec the reconciler has accepted or refused, as opposed to those whose charm is still
 * on its way. The relation planner holds hooks back only for the latter. It asks here and not in status, which is
 * written late and which others can edit. After a restart, each spec is untried until it has been reconciled once.
 */
export class TriedSpecs {
  readonly #versions = new Map<string, string>();

  has(object: Application): boolean {
    return this.#versions.get(keyFor(object)) === versionOf(object);
  }

  /** Takes the outcome of one reconcile. Returns whether that is news. */
  record(object: Application, verdict: Verdict): boolean {
    const key = keyFor(object);
    const before = this.#versions.get(key);
    if (hasTrait(verdict, 'specUntried')) this.#versions.delete(key);
    else this.#versions.set(key, versionOf(object));
    return before !== this.#versions.get(key);
  }

  forget(key: string): void {
    this.#versions.delete(key);
  }
}
