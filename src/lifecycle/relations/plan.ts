/**
 * Plans all of a model's relations at once: which begin, which start dying, and which are over. One function over the
 * whole model makes ids, limits and duplicates come out the same in whatever order the objects arrived.
 */
import { sameJson } from '../../api/digest.ts';
import { fitsEnds, formatEndpoint } from '../../api/endpoint.ts';
import type { Removal } from '../../api/fields.ts';
import { unitName } from '../../api/names.ts';
import { byText, own } from '../../api/records.ts';
import type { Relation } from '../../api/relation.ts';
import { earliest, Refusal, type Verdict } from '../../api/verdict.ts';
import { applicationKey, type ModelLedger, type RelationRecord, splitKey } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { lostUnits } from '../ledger/losses.ts';
import { inline, mapText } from '../ledger/values.ts';
import { deadline, isOverdue, notingForce, type RemovalPolicy, removalPolicy, startDying } from '../removal/policy.ts';
import { offerTo } from './consent.ts';
import { AwaitsCharm, aliasFor, type RelationWorld, recordFor, stillBreaking } from './request.ts';

export interface RelationInputs extends RelationWorld {
  ledger: ModelLedger;
  objects: Relation[];
  removal: Removal | undefined;
  /** The Model is being deleted, so nothing new starts. */
  closed: boolean;
  /** The pods are going with their namespace, so no hook will run. */
  namespaceTerminating: boolean;
  now: number;
}

/** Why a Relation object has no relation yet. */
export interface Unmet extends Verdict {
  /** It waits only for a charm to load, so new units at its ends wait too, and start with it established. */
  awaitsCharm: boolean;
}

export interface RelationPlan {
  /** The model's new ledger, or the same object if nothing changes. */
  ledger: ModelLedger;
  /** For each Relation object that has no live record, why not. */
  unmet: Map<string, Unmet>;
  /** Relations that force has ended, with the units that never left them. */
  abandoned: { record: RelationRecord; units: string[] }[];
  recheckAt?: number;
}

/** The units of this model that have yet to leave. One whose ledger is lost may be among them. */
export const unitsIn = (ledgers: Ledgers, { id, ends }: RelationRecord): string[] =>
  ends.flatMap(({ application }) => {
    const app = ledgers.application(application);
    // Its roster is lost with its ledger, so nobody can tell whether a unit's ledger is lost too.
    if (!app) return `the units of ${splitKey(application).name}`;
    const entered = ledgers.units(application).filter(({ dead, told }) => !dead && told.relations[id]);
    const numbers = [...entered.map(({ number }) => number), ...(app.gone ? [] : lostUnits(ledgers, app))];
    return numbers.map((number) => unitName(splitKey(application).name, number));
  });

/** Spelt out, as a Relation in the model `home` would have them. */
export const endpointsOf = ({ ends, foreign }: RelationRecord, home: string): string[] =>
  [...ends, ...(foreign ? [foreign] : [])].map(({ application, endpoint }) => {
    const { model, name } = splitKey(application);
    return formatEndpoint({ model, application: name, endpoint }, home);
  });

export const isRecordOf = (record: RelationRecord, { metadata, spec }: Relation): boolean =>
  record.object?.name === metadata.name &&
  (sameJson(record.object.endpoints, spec.endpoints) ||
    fitsEnds(spec.endpoints, endpointsOf(record, metadata.namespace ?? '')));

/** The other model's record of the same relation. */
function counterpart(ledgers: Ledgers, record: RelationRecord): RelationRecord | undefined {
  const { foreign } = record;
  const links = foreign ? ledgers.links(foreign.application) : [];
  if (!record.object) return links.find(({ id }) => id === foreign?.id)?.record;
  const link = links.find(
    ({ remote }) => remote.id === record.id && remote.application === record.ends[0]?.application,
  );
  return link?.record;
}

/** Whether a relation should start to end. A missing ledger is never a reason, since it may only be lost. */
function isEnding(record: RelationRecord, object: Relation | undefined, { ledgers, ledger }: RelationInputs): boolean {
  const { ends, foreign } = record;
  if ([...ends, ...(foreign ? [foreign] : [])].some(({ application }) => ledgers.application(application)?.removal))
    return true;
  if (record.object && (!object || object.metadata.deletionTimestamp)) return true;
  if (!foreign) return false;
  const far = ledgers.application(foreign.application);
  if (record.object && far && offerTo(far, foreign.endpoint, ledger) === 'none') return true;
  if (ledgers.model(splitKey(foreign.application).model)?.uuid !== foreign.modelUuid) return false;
  const other = counterpart(ledgers, record);
  const wasRecordedThere = foreign.id !== undefined;
  return record.object ? wasRecordedThere && !other : !other || other.dying !== undefined;
}

/**
 * Whether this model has withdrawn the offer that a relation uses. That ends it, whatever state the other model is in.
 */
function isWithdrawn({ object, foreign, ends: [end] }: RelationRecord, ledgers: Ledgers): boolean {
  const app = end && ledgers.application(end.application);
  if (object || !foreign || !app) return false;
  return offerTo(app, end.endpoint, { name: splitKey(foreign.application).model, uuid: foreign.modelUuid }) === 'none';
}

function withExternalData(record: RelationRecord, object: Relation | undefined): RelationRecord {
  const { external } = record;
  if (!external || !object) return record;
  const value = inline(mapText(Object.entries(object.spec.external?.data ?? {}).filter(([, text]) => text !== '')));
  if (value.digest === external.bag.value.digest) return record;
  return { ...record, external: { ...external, bag: { version: external.bag.version + 1, value } } };
}

function withSpelling(record: RelationRecord, object: Relation | undefined): RelationRecord {
  if (!record.object || !object || sameJson(record.object.endpoints, object.spec.endpoints)) return record;
  return { ...record, object: { ...record.object, endpoints: object.spec.endpoints } };
}

function advanced(
  record: RelationRecord,
  object: Relation | undefined,
  policy: RemovalPolicy,
  inputs: RelationInputs,
): RelationRecord {
  const { ledgers, now } = inputs;
  const remoteId = record.foreign && record.foreign.id === undefined ? counterpart(ledgers, record)?.id : undefined;
  const linked =
    record.foreign && remoteId !== undefined ? { ...record, foreign: { ...record.foreign, id: remoteId } } : record;
  if (linked.dying) {
    const dying = notingForce(linked.dying, policy, now);
    return dying === linked.dying ? linked : { ...linked, dying };
  }
  if (isEnding(linked, object, inputs) || isWithdrawn(linked, ledgers))
    return { ...linked, dying: startDying(policy, now) };
  return withExternalData(withSpelling(linked, object), object);
}

/**
 * Whether to keep a peer relation. It stays while any pod's charm declares it, or while a lost or restored ledger
 * leaves that unknown.
 */
function peersLast({ ends: [end] }: RelationRecord, { ledgers, closed }: RelationInputs): boolean {
  const app = end && ledgers.application(end.application);
  if (!app) return !closed;
  if (app.restored && !app.gone) return true;
  return Object.values(app.revisions).some(({ charm }) => own(charm.endpoints, end.endpoint)?.role === 'peers');
}

function missingPeers({ ledgers, ledger }: RelationInputs): Omit<RelationRecord, 'id'>[] {
  const apps = ledgers.applicationsIn(ledger.name).filter(({ removal, restored }) => !removal && !restored);
  return apps
    .sort((a, b) => byText(a.name, b.name))
    .flatMap((app) => {
      const application = applicationKey(app);
      const endpoints = Object.entries(app.revisions[app.accepted.revision]?.charm.endpoints ?? {});
      return endpoints
        .filter(
          ([name, { role }]) =>
            role === 'peers' && !ledgers.links(application).some((link) => link.record.peer && link.endpoint === name),
        )
        .map(([endpoint, declared]) => ({
          interface: declared.interface,
          peer: true as const,
          ends: [{ application, endpoint }],
        }));
    });
}

function missingCounterparts({ ledgers, ledger }: RelationInputs): Omit<RelationRecord, 'id'>[] {
  return ledgers.foreignLinksTo(ledger.name).flatMap(({ record, id, application, endpoint, remote }) => {
    const app = ledgers.application(remote.application ?? '');
    const home = ledgers.model(splitKey(application).model);
    const isNew = record.object && !record.dying && remote.id === undefined && !counterpart(ledgers, record);
    if (!isNew || !app || app.removal || !home || offerTo(app, remote.endpoint, home) !== 'open') return [];
    return {
      interface: record.interface,
      ends: [{ application: applicationKey(app), endpoint: remote.endpoint }],
      foreign: { application, endpoint, id, modelUuid: home.uuid, alias: aliasFor(application) },
    };
  });
}

/** Which model each Relation has been related to, so that it never passes to a new tenant of that name unasked. */
function partnersOf(records: RelationRecord[], { ledger, objects }: RelationInputs): ModelLedger['partners'] {
  const crossing = new Map(records.filter(({ foreign }) => foreign).map((record) => [record.object?.name, record]));
  const partners = objects.flatMap((object) => {
    const { uid, name } = object.metadata;
    const record = crossing.get(name);
    const now = record && !record.dying && isRecordOf(record, object) ? record.foreign?.modelUuid : undefined;
    const uuid = now ?? ledger.partners?.[uid ?? ''];
    return uid && uuid ? [[uid, uuid]] : [];
  });
  return partners.length > 0 ? Object.fromEntries(partners) : undefined;
}

const oldestFirst = ({ metadata: a }: Relation, { metadata: b }: Relation): number =>
  byText(a.creationTimestamp ?? '', b.creationTimestamp ?? '') || byText(a.name, b.name);

export function planRelations(inputs: RelationInputs): RelationPlan {
  const { ledgers, ledger, now } = inputs;
  const objects = new Map(inputs.objects.map((object) => [object.metadata.name, object]));
  const records: RelationRecord[] = [];
  const plan: RelationPlan = { ledger, unmet: new Map(), abandoned: [] };

  for (const before of ledger.relations) {
    if (before.peer) {
      if (peersLast(before, inputs)) records.push(before);
      continue;
    }
    const named = objects.get(before.object?.name ?? '');
    const object = named && isRecordOf(before, named) ? named : undefined;
    const policy = removalPolicy(object?.spec.removal, inputs.removal);
    const record = advanced(before, object, policy, inputs);
    const units = record.dying && !inputs.namespaceTerminating ? unitsIn(ledgers, record) : [];
    if (record.dying && units.length === 0) continue;
    if (record.dying && isOverdue(record.dying, policy, now)) {
      plan.abandoned.push({ record, units });
      continue;
    }
    records.push(record);
    plan.recheckAt = earliest([plan.recheckAt, record.dying && deadline(record.dying, policy)]);
  }

  let nextRelationId = ledger.nextRelationId;
  for (const record of missingPeers(inputs)) records.push({ id: nextRelationId++, ...record });
  const recorded = new Map(records.map((record) => [record.object?.name, record]));
  for (const object of inputs.objects.toSorted(oldestFirst)) {
    const { name, deletionTimestamp } = object.metadata;
    const record = recorded.get(name);
    if (deletionTimestamp || (record && !record.dying)) continue;
    try {
      if (inputs.closed) throw new Refusal('ModelRemoved', `model ${ledger.name} is being removed`, 'waiting');
      const fresh = withExternalData(recordFor(object, nextRelationId, records, inputs), object);
      if (record) throw stillBreaking(record);
      records.push(fresh);
      nextRelationId++;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      plan.unmet.set(name, { ...error.verdict, awaitsCharm: error instanceof AwaitsCharm });
    }
  }
  for (const record of inputs.closed ? [] : missingCounterparts(inputs))
    records.push({ id: nextRelationId++, ...record });

  const partners = partnersOf(records, inputs);
  const isSame =
    sameJson(partners, ledger.partners) &&
    records.length === ledger.relations.length &&
    records.every((record, i) => record === ledger.relations[i]);
  return isSame ? plan : { ...plan, ledger: { ...ledger, nextRelationId, relations: records, partners } };
}
