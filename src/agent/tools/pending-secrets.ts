import { randomBytes } from 'node:crypto';
import type { OwnedSecret } from '../../protocol/job.ts';
import { counts, limits } from '../../protocol/limits.ts';
import type { SecretChange } from '../../protocol/requests.ts';
import { checkSize } from './tool.ts';

type Change<Op> = Extract<SecretChange, { op: Op }>;
export type SecretFields = Pick<Change<'set'>, 'content' | 'label' | 'description' | 'rotate' | 'expiresAt'>;

const newSecretId = (): string => Array.from(randomBytes(20), (byte) => (byte % 32).toString(32)).join('');

export const contentBytes = (content: SecretFields['content'] = {}): number =>
  Object.values(content).reduce((sum, value) => sum + value.length, 0);

/**
 * A job's uncommitted changes to secrets, merged where they overlap, and the owned secrets with those changes applied.
 */
export class PendingSecrets {
  readonly #stored: Map<string, OwnedSecret>;
  readonly #writes = new Map<string, Change<'add' | 'set'>>();
  readonly #removed = new Set<string>();
  /** The secrets that `secret-set` has given a label. */
  readonly #labelled = new Set<string>();
  #access: Change<'grant' | 'revoke'>[] = [];
  #removedRevisions: Change<'remove'>[] = [];

  constructor(stored: OwnedSecret[]) {
    this.#stored = new Map(
      stored.map((secret) => [secret.id, { ...secret, label: secret.label ?? secret.inheritedLabel }]),
    );
  }

  write(id: string): Change<'add' | 'set'> | undefined {
    return this.#writes.get(id);
  }

  /** A secret that this unit or its application owns. Its revision and grants move only at the commit. */
  owned(id: string): OwnedSecret | undefined {
    const write = this.#writes.get(id);
    const base = write?.op === 'add' ? { id, owner: write.owner, revision: 1, grants: [] } : this.#stored.get(id);
    if (!base || this.#removed.has(id)) return undefined;
    if (!write) return base;
    const { label, description, rotate, expiresAt } = write;
    return {
      ...base,
      ...(label && { label }),
      ...(description && { description }),
      ...(rotate && { rotate }),
      ...(expiresAt !== undefined && { expiresAt: new Date(expiresAt).toISOString() }),
    };
  }

  /** Those that this job has written come first, as they do in a lookup by label. */
  allOwned(): OwnedSecret[] {
    return [...new Set([...this.#writes.keys(), ...this.#stored.keys()])].flatMap((id) => this.owned(id) ?? []);
  }

  add(owner: OwnedSecret['owner'], fields: SecretFields): string {
    if (this.allOwned().length >= counts.secretsPerApplication) {
      throw new Error(`an application may own at most ${counts.secretsPerApplication} secrets`);
    }
    const id = newSecretId();
    this.#store({ op: 'add', id, owner, ...fields });
    return id;
  }

  set(id: string, fields: SecretFields): void {
    if (this.#removed.has(id)) throw new Error(`secret "secret:${id}" not found`);
    this.#store({ ...(this.#writes.get(id) ?? { op: 'set', id }), ...fields });
    if (fields.label) this.#labelled.add(id);
  }

  /** `ops` repeats the label that it found a secret by, so reading with the stored label does not undo `secret-set`. */
  relabelByReading(id: string, label: string): void {
    if (this.#labelled.has(id) && label === this.#stored.get(id)?.label) return;
    this.#store({ ...(this.#writes.get(id) ?? { op: 'set', id }), label });
  }

  /** `secret-get --refresh` has read the pending content, so this unit is to track the revision that it becomes. */
  trackPending(id: string): void {
    const write = this.#writes.get(id);
    if (write?.op === 'set') write.track = true;
  }

  grant(id: string, relation: number, unit: string | undefined): void {
    const holders = this.#holders(id, relation);
    if (holders.has(undefined) || holders.has(unit)) return;
    if (unit === undefined && holders.size > 0) {
      throw new Error(
        'any unit level grants need to be revoked before granting access to the corresponding application',
      );
    }
    this.#access.push({ op: 'grant', id, relation, ...(unit && { unit }) });
  }

  revoke(change: Omit<Change<'revoke'>, 'op'>): void {
    if (!this.#removed.has(change.id)) this.#access.push({ op: 'revoke', ...change });
  }

  remove(id: string, revision: number | undefined): void {
    if (this.#removed.has(id)) return;
    const others = this.#removedRevisions.filter(
      (change) => change.id !== id || (revision && change.revision !== revision),
    );
    if (revision !== undefined) {
      this.#removedRevisions = [...others, { op: 'remove', id, revision }];
      return;
    }
    if (this.#writes.get(id)?.op !== 'add') this.#removed.add(id);
    this.#writes.delete(id);
    this.#access = this.#access.filter((change) => change.id !== id);
    this.#removedRevisions = others;
  }

  /** Removals and relabellings come first, so that a label given up in this job can be taken in it. */
  changes(): SecretChange[] {
    const writes = [...this.#writes.values()];
    return [
      ...[...this.#removed].map((id): SecretChange => ({ op: 'remove', id })),
      ...writes.filter((write) => write.op === 'set' && this.#changesSomething(write)),
      ...writes.filter((write) => write.op === 'add'),
      ...this.#access,
      ...this.#removedRevisions,
    ];
  }

  #store(write: Change<'add' | 'set'>): void {
    const others = [...this.#writes.values()].filter((other) => other.id !== write.id);
    const bytes = [write, ...others].reduce((sum, each) => sum + contentBytes(each.content), 0);
    checkSize("this hook's new secret revisions", bytes, limits.secretsPerHook);
    const before = this.owned(write.id)?.label;
    const holdsLabel = ({ label, inheritedLabel }: OwnedSecret) => label === write.label && label !== inheritedLabel;
    if (write.label && write.label !== before && this.allOwned().some(holdsLabel)) {
      throw new Error(`secret with label ${JSON.stringify(write.label)} already exists`);
    }
    this.#writes.set(write.id, write);
  }

  #changesSomething(write: Change<'set'>): boolean {
    const stored = this.#stored.get(write.id);
    if (!stored || write.content) return true;
    if (write.expiresAt !== undefined && write.expiresAt !== Date.parse(stored.expiresAt ?? '')) return true;
    return (['label', 'description', 'rotate'] as const).some(
      (field) => write[field] && write[field] !== stored[field],
    );
  }

  /** Who will hold a grant over this relation: units by name, and the whole application as undefined. */
  #holders(id: string, relation: number): Set<string | undefined> {
    const grants = this.#stored.get(id)?.grants.filter((grant) => grant.relation === relation) ?? [];
    const holders = new Set(grants.map((grant) => grant.unit));
    for (const change of this.#access.filter((each) => each.id === id && (each.relation ?? relation) === relation)) {
      if (change.op === 'grant') holders.add(change.unit);
      else if (change.unit) holders.delete(change.unit);
      else holders.clear();
    }
    return holders;
  }
}
