/** Who may read a secret, and which revision they get. */
import { unitName } from '../../api/names.ts';
import type { OwnedSecret, Value } from '../../protocol/job.ts';
import type { SecretRead } from '../../protocol/requests.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type SecretRecord,
  splitKey,
  type UnitLedger,
} from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostNearby } from '../ledger/losses.ts';

export const secretUri = (modelUuid: string, id: string): string => `secret://${modelUuid}/${id}`;

export interface Found {
  owner: ApplicationKey;
  secret: SecretRecord;
  /** The newest revision that this reader may have. */
  latest: number;
}

export const isOwnedBy = ({ owner }: SecretRecord, unit: number): boolean => owner === 'application' || owner === unit;

/** The leader manages its application's secrets, and each unit its own. */
export const isManagedBy = ({ owner }: SecretRecord, unit: number, leads: boolean): boolean =>
  owner === 'application' ? leads : owner === unit;

/**
 * Finds a secret that this unit may read: its own, its application's, or one granted over a relation that still exists.
 */
export function readableSecret(ledgers: Ledgers, unit: UnitLedger, id: string): Found | undefined {
  const ownSecret = ledgers.application(unit.application)?.secrets[id];
  if (ownSecret && !ownSecret.revoked && (ownSecret.owner === 'user' || isOwnedBy(ownSecret, unit.number))) {
    return { owner: unit.application, secret: ownSecret, latest: ownSecret.latest };
  }
  let lapsed: Found | undefined;
  for (const { id: relation, record, remote } of ledgers.links(unit.application)) {
    if (!remote.application || (record.dying && !unit.told.relations[relation])) continue;
    const secret = ledgers.application(remote.application)?.secrets[id];
    const granted = secret?.grants.some(
      (grant) => grant.relation === remote.id && (grant.unit === undefined || grant.unit === unit.number),
    );
    if (!secret || !granted) continue;
    const owner = remote.application;
    if (ledgers.links(owner).some((link) => link.id === remote.id)) return { owner, secret, latest: secret.latest };
    // The owner's model has ended the relation, and this side has not yet. It keeps its revision, but gets no newer
    // one.
    const tracked = unit.tracking[id]?.revision;
    if (tracked !== undefined) lapsed = { owner, secret, latest: tracked };
  }
  return lapsed;
}

/** The grants whose relations still exist. `scope` is the relation's tag, which names the requirer first. */
export function liveGrants(ledgers: Ledgers, app: ApplicationLedger, { grants }: SecretRecord): OwnedSecret['grants'] {
  const links = ledgers.links(applicationKey(app));
  return grants.flatMap(({ relation, unit }) => {
    const link = links.find(({ id }) => id === relation);
    if (!link) return [];
    const { name, endpoint } = link.remote;
    const ends = [`${app.name}.${link.endpoint}`, ...(link.record.peer ? [] : [`${name}.${endpoint}`])];
    const requires = app.revisions[app.accepted.revision]?.charm.endpoints[link.endpoint]?.role === 'requires';
    const scope = `relation-${(requires ? ends : ends.toReversed()).join('#')}`;
    return { relation, application: name, unit: unit === undefined ? undefined : unitName(name, unit), scope };
  });
}

function existsNearby(ledgers: Ledgers, app: ApplicationLedger, unit: UnitLedger, id: string): boolean {
  const related = ledgers.links(unit.application).map(({ remote }) => ledgers.application(remote.application ?? ''));
  return [...ledgers.applicationsIn(app.model), ...related].some((other) => {
    const secret = other?.gone ? undefined : other?.secrets[id];
    return secret && secret.owner !== 'user' && !secret.inherited;
  });
}

function labelled(ledgers: Ledgers, app: ApplicationLedger, unit: UnitLedger, label: string): string | undefined {
  const owned = Object.entries(app.secrets).find(
    ([, secret]) => secret.label === label && isOwnedBy(secret, unit.number),
  );
  if (owned) return owned[0];
  const tracked = Object.keys(unit.tracking).filter((id) => unit.tracking[id]?.label === label);
  return tracked.find((id) => readableSecret(ledgers, unit, id)) ?? tracked[0];
}

export type Reading = { error: string } | { id: string; owner: ApplicationKey; content: Value; unit: UnitLedger };

const whileLost = (id: string): Reading => ({ error: `cannot read secret ${id} while a ledger is lost` });

/**
 * Answers `secret-get`. The returned unit ledger is the same object unless the tracked revision or label changed.
 * `isUserSecret` says whether a readable Secret of the model has this id, since no ledger knows one that is not granted.
 */
export function readSecret(
  ledgers: Ledgers,
  app: ApplicationLedger,
  unit: UnitLedger,
  request: Omit<SecretRead, 'ticket'>,
  isUserSecret: (id: string) => boolean = () => false,
): Reading {
  const id = request.id ?? labelled(ledgers, app, unit, request.label ?? '');
  if (!id) return { error: `consumer label ${JSON.stringify(request.label)} not found` };
  const found = readableSecret(ledgers, unit, id);
  if (!found) {
    // Neither "not found" nor "permission denied": a charm takes those for a secret that was removed or revoked.
    if (lostNearby(ledgers, unit.application)) return whileLost(id);
    const exists = existsNearby(ledgers, app, unit, id) || isUserSecret(id);
    return { error: exists ? 'permission denied' : `secret "secret:${id}" not found` };
  }
  const { owner, secret, latest } = found;
  const before = unit.tracking[id];
  // Without the ledger of the owner's model, nobody can tell whether the relation still gives it the latest revision.
  if (latest < secret.latest && request.mode !== 'tracked' && !ledgers.model(splitKey(owner).model))
    return whileLost(id);

  // Only a consumer's label is set here. An owner's is on the secret itself, and changes when the hook commits.
  const isConsumer = owner !== unit.application || !isOwnedBy(secret, unit.number);
  const label = request.id && request.label && isConsumer ? request.label : before?.label;
  if (label !== undefined && label !== before?.label) {
    const holder = labelled(ledgers, app, unit, label);
    if (holder && holder !== id && readableSecret(ledgers, unit, holder)) {
      return { error: `secret label ${JSON.stringify(label)} already exists` };
    }
  }

  // A user secret that was removed and added again has lost its old revisions, so the unit moves to the latest.
  const isReplaced = secret.owner === 'user' && before && !(before.revision in secret.revisions);
  const revision = !before || isReplaced || request.mode === 'refresh' ? latest : before.revision;
  const wanted = request.mode === 'peek' ? latest : revision;
  const content = secret.revisions[wanted]?.content;
  if (!content) return { error: `secret revision "secret:${id}/${wanted}" not found` };
  if (before?.revision === revision && before.label === label) return { id, owner, content, unit };
  const tracked = { revision, label, announced: before?.announced ?? latest };
  return { id, owner, content, unit: { ...unit, tracking: { ...unit.tracking, [id]: tracked } } };
}
