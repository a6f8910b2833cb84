/** Builds what an agent needs to run a task: its environment, and the snapshot that the hook tools answer from. */
import { splitUnit, unitName } from '../../api/names.ts';
import { byText, own } from '../../api/records.ts';
import { timestamp } from '../../api/verdict.ts';
import { jujuVersion } from '../../charm/version.ts';
import type { Goal, OwnedSecret, RelationSnapshot, Snapshot, Value } from '../../protocol/job.ts';
import type { ApplicationKey, ApplicationLedger, Bags, SecretRecord, UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { isUnaccountedFor } from '../ledger/losses.ts';
import { emptyValue, inline } from '../ledger/values.ts';
import type { Link } from '../relations/link.ts';
import { isOwnedBy, liveGrants, readableSecret, secretUri } from '../secrets/access.ts';
import { applicationStatus, statusDuring } from '../status/workload-status.ts';
import { type Facts, remoteApplicationBag } from './facts.ts';
import { type Hook, hookName, type RelationHook, type Task } from './hook.ts';
import { configFor } from './kept-config.ts';
import { pendingStorageIds, storageId } from './storage-instances.ts';

export interface UnitContext {
  ledgers: Ledgers;
  app: ApplicationLedger;
  unit: UnitLedger;
  facts: Facts;
}

function hookEnvironment({ ledgers, app, unit, facts }: UnitContext, hook: Hook): Record<string, string> {
  if ('relation' in hook) {
    const departing = facts.dying ? unitName(app.name, unit.number) : hook.unit;
    return {
      JUJU_RELATION: hook.endpoint,
      JUJU_RELATION_ID: `${hook.endpoint}:${hook.relation}`,
      JUJU_REMOTE_APP: facts.relations.find(({ id }) => id === hook.relation)?.link.remote.name ?? '',
      JUJU_REMOTE_UNIT: hook.unit ?? '',
      ...(hook.kind === 'relation-departed' && { JUJU_DEPARTING_UNIT: departing }),
    };
  }
  if ('store' in hook) {
    return {
      JUJU_STORAGE_ID: storageId(app, hook.store, unit.number),
      JUJU_STORAGE_LOCATION: own(facts.charm.storage, hook.store)?.location ?? '',
      JUJU_STORAGE_KIND: 'filesystem',
    };
  }
  if ('container' in hook) {
    return {
      JUJU_WORKLOAD_NAME: hook.container,
      ...('check' in hook && { JUJU_PEBBLE_CHECK_NAME: hook.check }),
      ...('noticeId' in hook && {
        JUJU_NOTICE_ID: hook.noticeId,
        JUJU_NOTICE_TYPE: 'custom',
        JUJU_NOTICE_KEY: hook.noticeKey,
      }),
    };
  }
  if ('secret' in hook) {
    const owned = app.secrets[hook.secret];
    const owner = ledgers.application(readableSecret(ledgers, unit, hook.secret)?.owner ?? unit.application) ?? app;
    // As in Juju, only another model's secret has the model's UUID. One made for an option keeps the option's form.
    const isLong = owner.modelUuid !== app.modelUuid || owned?.option !== undefined;
    const ownersLabel = owned && isOwnedBy(owned, unit.number) ? owned.label : undefined;
    return {
      JUJU_SECRET_ID: isLong ? secretUri(owner.modelUuid, hook.secret) : `secret:${hook.secret}`,
      JUJU_SECRET_LABEL: unit.tracking[hook.secret]?.label ?? ownersLabel ?? '',
      ...(hook.revision !== undefined && { JUJU_SECRET_REVISION: String(hook.revision) }),
    };
  }
  return {};
}

export function environmentFor(context: UnitContext, task: Task): Record<string, string> {
  const { app, unit } = context;
  const always = {
    JUJU_UNIT_NAME: unitName(app.name, unit.number),
    JUJU_MODEL_NAME: app.model,
    JUJU_MODEL_UUID: app.modelUuid,
    JUJU_VERSION: jujuVersion,
    JUJU_HOOK_NAME: '',
  };
  if (task.kind === 'exec') return always;
  if (task.kind === 'hook') {
    const name = hookName(task.hook);
    return {
      ...always,
      JUJU_HOOK_NAME: name,
      JUJU_DISPATCH_PATH: `hooks/${name}`,
      ...hookEnvironment(context, task.hook),
    };
  }
  const name = own(app.actions, task.action)?.name ?? '';
  return {
    ...always,
    JUJU_DISPATCH_PATH: `actions/${name}`,
    JUJU_ACTION_NAME: name,
    JUJU_ACTION_UUID: String(task.id),
    JUJU_ACTION_TAG: `action-${task.id}`,
  };
}

export interface Readable {
  name: string;
  value: Value;
  /** The application that stores it. */
  owner: ApplicationKey;
}

/** Every databag of one relation that this unit may read. This is the whole of the access rule. */
export function readableBags(
  ledgers: Ledgers,
  app: ApplicationLedger,
  unit: UnitLedger,
  link: Link,
  leads: boolean,
): Readable[] {
  const { remote, record } = link;
  const valueIn = (bags: Bags, key = link.bagKey) => own(bags, key)?.value;
  const here = unit.application;
  const there = remote.application ?? here;
  const members = unit.told.relations[link.id]?.members ?? {};
  const remoteUnits = (remote.application && remote.bagKey !== undefined ? ledgers.units(there) : []).flatMap(
    (other) => {
      const name = unitName(remote.name, other.number);
      // If the name has been reused, this unit reads the old incarnation's databag until it has seen that one depart.
      const meansFormer = other.former && members[name]?.incarnation === other.former.incarnation;
      const value = valueIn(meansFormer ? (other.former?.bags ?? {}) : other.bags, remote.bagKey);
      return value && other !== unit ? [{ name, value, owner: there }] : [];
    },
  );
  const fellowUnits = (record.peer ? [] : ledgers.units(here)).flatMap((other) => {
    const value = valueIn(other.bags);
    return value && other.number !== unit.number
      ? [{ name: unitName(app.name, other.number), value, owner: here }]
      : [];
  });
  return [
    ...remoteUnits,
    ...fellowUnits,
    { name: remote.name, value: remoteApplicationBag(ledgers, link)?.value ?? emptyValue, owner: there },
    { name: unitName(app.name, unit.number), value: valueIn(unit.bags) ?? emptyValue, owner: here },
    ...(leads && !record.peer ? [{ name: app.name, value: valueIn(app.bags) ?? emptyValue, owner: here }] : []),
  ];
}

/**
 * Stands in for a lost databag. It is invalid JSON, so that an older agent which ignores `lost` fails to read it too.
 */
const lostValue = inline('ledger lost');

/** The databags that are in lost ledgers. Shown as empty, they would tell a charm that its client wants nothing. */
function lostBags(ledgers: Ledgers, { remote }: Link, members: string[], readable: Readable[]): string[] {
  const { application, name } = remote;
  if (!application) return [];
  const isLost = (member: string) =>
    !readable.some((bag) => bag.name === member) &&
    isUnaccountedFor(ledgers, application, splitUnit(member)?.number ?? 0);
  return [...(ledgers.application(application) ? [] : [name]), ...members.filter(isLost)];
}

function relationSnapshots(
  { ledgers, app, unit, facts }: UnitContext,
  hook: RelationHook | undefined,
): RelationSnapshot[] {
  return facts.relations.flatMap(({ id, endpoint, peer, dying, silent, link }) => {
    const told = unit.told.relations[id];
    if (!told || silent) return [];
    const members = new Set(Object.keys(told.members));
    if (hook?.relation === id && hook.kind === 'relation-joined') members.add(hook.unit);
    if (hook?.relation === id && hook.kind === 'relation-departed') members.delete(hook.unit);
    const isBroken = hook?.relation === id && hook.kind === 'relation-broken';
    const isEmptied = dying && !peer && Object.keys(told.members).length === 0;
    const bags = readableBags(ledgers, app, unit, link, facts.term !== undefined);
    const lost = lostBags(ledgers, link, [...members], bags);
    return {
      id,
      endpoint,
      peer,
      remoteApp: link.remote.name,
      remoteModelUuid: link.remote.modelUuid,
      listed: !isBroken && !isEmptied,
      members: [...members].sort(byText),
      bags: Object.fromEntries([
        ...bags.map(({ name, value }) => [name, value]),
        ...lost.map((name) => [name, lostValue]),
      ]),
      lost: lost.length > 0 ? lost : undefined,
    };
  });
}

/** An application's units for `goal-state`. A unit is still listed if its own ledger, or its application's, is lost. */
function unitGoals(ledgers: Ledgers, key: ApplicationKey, name: string, now: number): Record<string, Goal> {
  const roster = ledgers.application(key)?.roster;
  const numbers = roster ? Object.keys(roster).map(Number) : ledgers.units(key).map(({ number }) => number);
  const goals = numbers.flatMap((number) => {
    const [unit, dying] = [ledgers.unit(key, number), roster?.[number]?.dying];
    if (unit?.dead) return [];
    const { state, since } = dying ? { state: 'dying', ...dying } : (unit?.status ?? { state: 'waiting', since: now });
    return [[unitName(name, number), goalOf(state, since)] as const];
  });
  return Object.fromEntries(goals);
}

const goalOf = (status: string, since: number): Goal => ({ status, since: timestamp(since).replace('T', ' ') });

function goalState({ ledgers, app, unit, facts }: UnitContext): Snapshot['goalState'] {
  const relations = new Map<string, Record<string, Goal>>();
  for (const { endpoint, peer, link } of facts.relations) {
    if (peer) continue;
    const { remote, record } = link;
    // As in Juju, a relation is `joined` to its end. Only units show as dying.
    relations.set(endpoint, {
      ...relations.get(endpoint),
      [remote.name]: goalOf('joined', unit.told.installedAt ?? facts.now),
      ...(remote.application && !record.foreign && unitGoals(ledgers, remote.application, remote.name, facts.now)),
    });
  }
  return { units: unitGoals(ledgers, unit.application, app.name, facts.now), relations: Object.fromEntries(relations) };
}

function ownedSecret(id: string, secret: SecretRecord, { ledgers, app, unit }: UnitContext): OwnedSecret {
  const time = (ms?: number) => (ms === undefined ? undefined : timestamp(ms));
  return {
    id,
    owner: secret.owner === 'application' ? 'application' : 'unit',
    revision: secret.latest,
    // Hide an inherited label until the unit reads the secret. An older agent would refuse to add a new secret with it.
    label: secret.inherited && !unit.tracking[id] ? undefined : secret.label,
    inheritedLabel: secret.inherited && secret.label,
    description: secret.description,
    rotate: secret.rotate,
    expiresAt: time(secret.revisions[secret.latest]?.expiresAt),
    rotatesAt: time(secret.rotatesAt),
    grants: liveGrants(ledgers, app, secret),
  };
}

function leadersView({ ledgers, app, unit }: UnitContext): Snapshot['applicationStatus'] {
  const statuses = ledgers
    .units(unit.application)
    .filter(({ dead }) => !dead)
    .map(({ number, status: { state, message } }) => [unitName(app.name, number), { state, message }] as const);
  const units = Object.fromEntries(statuses);
  return { ...applicationStatus(app.status, Object.values(units)), units, ...(!app.status && { derived: true }) };
}

export function snapshotFor(context: UnitContext, task: Task): Omit<Snapshot, 'resources' | 'publicAddress'> {
  const { app, unit, facts } = context;
  const { charm } = facts;
  const leader = facts.term !== undefined;
  return {
    unit: unitName(app.name, unit.number),
    modelUuid: app.modelUuid,
    leader,
    config: configFor(facts, app.accepted),
    bindings: [...Object.keys(charm.endpoints), ...charm.extraBindings, 'juju-info'],
    ingressAddress: facts.address,
    relations: relationSnapshots(context, task.kind === 'hook' && 'relation' in task.hook ? task.hook : undefined),
    leaderSettings: app.leaderSettings?.value ?? emptyValue,
    state: unit.state ?? emptyValue,
    status: statusDuring(unit, task),
    applicationStatus: leader ? leadersView(context) : undefined,
    goalState: goalState(context),
    ports: unit.ports,
    storage: Object.entries(charm.storage).map(([store, { location }]) => ({
      id: storageId(app, store, unit.number),
      location,
    })),
    pendingStorage: unit.pendingStorage && pendingStorageIds(app, unit),
    secrets: Object.entries(app.secrets)
      .filter(([, secret]) => isOwnedBy(secret, unit.number))
      .map(([id, secret]) => ownedSecret(id, secret, context)),
    trusted: app.accepted.trust !== 'None',
  };
}
