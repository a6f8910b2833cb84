/** Brings a backup's record of a secret up to date, from the units that have read it since. */

import { keepOnly, mapValues } from '../../../api/records.ts';
import type { SecretRecord, UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../../protocol/job.ts';
import type { Witness } from './witnesses.ts';

/** Drops the revisions whose content is lost. Undefined if the latest is one of them. */
export function withStoredRevisions(secret: SecretRecord, has: (value: Value) => boolean): SecretRecord | undefined {
  const revisions = keepOnly(secret.revisions, ({ content }) => has(content));
  return revisions[secret.latest] && { ...secret, revisions };
}

/**
 * Adds the grants made since the backup. A unit stops tracking a secret that it may not read, so tracking proves a
 * grant.
 */
function grantsOf(id: string, secret: SecretRecord, witnesses: Witness[]): SecretRecord['grants'] {
  const isGranted = ({ link, unit }: Witness) =>
    secret.grants.some((grant) => grant.relation === link.remote.id && (grant.unit ?? unit.number) === unit.number);
  const covered = new Set(witnesses.filter(isGranted).map(({ unit }) => unit));
  const byRelation = Map.groupBy(
    witnesses.filter(({ link }) => !link.record.peer || secret.owner !== 'application'),
    ({ link }) => link.remote.id,
  );
  const added = [...byRelation].flatMap(([relation, all]): SecretRecord['grants'] => {
    const isOwner = ({ link, unit }: Witness) => link.record.peer && unit.number === secret.owner;
    const readers = all.filter((one) => one.unit.tracking[id] && !covered.has(one.unit) && !isOwner(one));
    if (relation === undefined) return [];
    return readers.length === all.length
      ? [{ relation }]
      : readers.map(({ unit }) => ({ relation, unit: unit.number }));
  });
  return [...secret.grants, ...added];
}

/** A revision that a unit tracks and the backup lacks gets the newest known content, so that no read fails. */
export function caughtUpSecret(
  id: string,
  secret: SecretRecord,
  ownUnits: UnitLedger[],
  witnesses: Witness[],
): SecretRecord {
  const tracked = [...ownUnits, ...witnesses.map(({ unit }) => unit)].flatMap(({ tracking }) => tracking[id] ?? []);
  const grants = secret.owner === 'user' ? secret.grants : grantsOf(id, secret, witnesses);
  const highest = Math.max(0, ...tracked.flatMap(({ revision, announced }) => [revision, announced]));
  const content = secret.revisions[secret.latest]?.content;
  if (highest <= secret.latest || !content) return { ...secret, grants };
  const standIns = [...tracked.map(({ revision }) => revision), highest + 1].map((number) => [number, { content }]);
  // The backup's revisions are marked obsolete, since the owner has already had `secret-remove` for them.
  const passed = mapValues(secret.revisions, (revision) => ({ ...revision, obsolete: true as const }));
  return { ...secret, grants, latest: highest + 1, revisions: { ...Object.fromEntries(standIns), ...passed } };
}
