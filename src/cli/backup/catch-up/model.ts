/** Brings a backup's model ledger up to date, from the live Relations, unit ledgers and related models. */
import { parseEndpoint } from '../../../api/endpoint.ts';
import { own } from '../../../api/records.ts';
import type { Relation } from '../../../api/relation.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type ModelLedger,
  type RelationRecord,
  splitKey,
  type UnitLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../../lifecycle/ledger/ledger-index.ts';
import { emptyValue } from '../../../lifecycle/ledger/values.ts';
import { isRecordOf } from '../../../lifecycle/relations/plan.ts';
import { aliasFor } from '../../../lifecycle/relations/request.ts';

const idsOf = ({ told, dead }: UnitLedger): number[] => (dead ? [] : Object.keys(told.relations).map(Number));

/** Rebuilds a record from a Relation's status, which keeps its id and endpoints while the ledger is lost. */
function recordShownBy(
  { metadata: { name, namespace = '' }, spec, status }: Relation,
  ledgers: LedgerIndex,
): RelationRecord[] {
  if (status?.id === undefined || !status.endpoints || !status.interface) return [];
  const sides = status.endpoints.flatMap((text) => {
    const { model, application, endpoint = '' } = parseEndpoint(text, namespace);
    const app = ledgers.named(model, application);
    return app ? [{ app, end: { application: applicationKey(app), endpoint } }] : [];
  });
  if (sides.length < status.endpoints.length) return [];
  const far = sides.find(({ app }) => app.model !== namespace);
  return [
    {
      id: status.id,
      interface: status.interface,
      object: { name, endpoints: spec.endpoints },
      ends: sides.filter((side) => side !== far).map(({ end }) => end),
      external: spec.external && { name: spec.external.name, bag: { version: 0, value: emptyValue } },
      foreign: far && { ...far.end, modelUuid: far.app.modelUuid, alias: aliasFor(far.end.application) },
    },
  ];
}

/** Rebuilds this model's records of the Relations that other models have to its offers. */
const offeredRelations = (model: string, ledgers: LedgerIndex): RelationRecord[] =>
  ledgers.foreignLinksTo(model).flatMap(({ record, id, application, endpoint, remote }) => {
    const modelUuid = ledgers.model(splitKey(application).model)?.uuid;
    if (!record.object || remote.id === undefined || !ledgers.application(remote.application ?? '') || !modelUuid)
      return [];
    return {
      id: remote.id,
      interface: record.interface,
      ends: [{ application: remote.application ?? '', endpoint: remote.endpoint }],
      foreign: { application, endpoint, id, modelUuid, alias: aliasFor(application) },
    };
  });

/**
 * Rebuilds the peer relations that are newer than the backup. Their ids are those under which a unit stores no databag,
 * and they were given out in the order of the charm's endpoints.
 */
function peersSince(app: ApplicationLedger, known: RelationRecord[], ledgers: LedgerIndex): RelationRecord[] {
  const application = applicationKey(app);
  const ids = ledgers.units(application).flatMap((unit) => idsOf(unit).filter((id) => !own(unit.bags, String(id))));
  const unknown = [...new Set(ids)].filter((id) => !known.some((record) => record.id === id)).sort((a, b) => a - b);
  const isRecorded = (name: string) =>
    known.some(({ peer, ends: [end] }) => peer && end?.application === application && end.endpoint === name);
  return Object.entries(acceptedRevision(app).charm.endpoints)
    .filter(([name, { role }]) => role === 'peers' && !isRecorded(name))
    .flatMap(([endpoint, declared], index): RelationRecord[] => {
      const id = unknown[index];
      return id === undefined
        ? []
        : [{ id, interface: declared.interface, peer: true, ends: [{ application, endpoint }] }];
    });
}

/** Adds what only live ledgers know: the other model's id for the relation, or the version of an external databag. */
function completed(record: RelationRecord, ledgers: LedgerIndex): RelationRecord {
  const { id, foreign, external, ends } = record;
  const near = ends[0]?.application ?? '';
  if (external) {
    const seen = ledgers.units(near).map(({ told }) => told.relations[id]?.applicationVersion ?? 0);
    const version = Math.max(external.bag.version, ...seen);
    return { ...record, external: { ...external, bag: { ...external.bag, version } } };
  }
  if (!foreign || foreign.id !== undefined) return record;
  const counterpart = ledgers
    .links(foreign.application)
    .find(({ remote }) => remote.id === id && remote.application === near);
  return { ...record, foreign: { ...foreign, id: counterpart?.id } };
}

/** Throws if a unit is in a relation that nothing accounts for. */
export function caughtUpModel(saved: ModelLedger, ledgers: LedgerIndex, objects: Relation[]): ModelLedger {
  const apps = ledgers.applicationsIn(saved.name);
  const units = ledgers.unitsIn(saved.name);
  const inUse = new Set(units.flatMap(idsOf));
  const isCurrent = (record: RelationRecord) => {
    if (
      !record.ends.every(
        ({ application }) => ledgers.application(application) && !ledgers.application(application)?.gone,
      )
    )
      return false;
    if (record.object)
      return (
        !record.dying && objects.some((one) => isRecordOf(record, one) && (one.status?.id ?? record.id) === record.id)
      );
    return record.peer || !ledgers.model(splitKey(record.foreign?.application ?? '').model);
  };
  const found = [
    ...saved.relations.filter((record) => inUse.has(record.id) || isCurrent(record)),
    ...objects.flatMap((object) => recordShownBy(object, ledgers)),
    ...offeredRelations(saved.name, ledgers),
  ];
  const known = found.filter(({ id }, index) => found.findIndex((first) => first.id === id) === index);
  const peers = apps.filter(({ gone }) => !gone).flatMap((app) => peersSince(app, known, ledgers));
  const relations = [...known, ...peers].map((record) => completed(record, ledgers)).sort((a, b) => a.id - b.id);

  for (const unit of units) {
    const unknown = idsOf(unit).find((id) => !relations.some((record) => record.id === id));
    if (unknown === undefined) continue;
    const who = `${splitKey(unit.application).name}/${unit.number}`;
    throw new Error(
      `cannot put back model.${saved.name}: ${who} is in relation ${unknown}, which the backup lacks; use a newer one`,
    );
  }
  const given = [
    ...relations.map(({ id }) => id),
    ...[...apps, ...units].flatMap(({ bags }) => Object.keys(bags).map(Number)).filter(Number.isInteger),
    ...units.flatMap(({ history }) => history.flatMap(({ relation }) => relation ?? [])),
    ...apps.flatMap(({ secrets }) =>
      Object.values(secrets).flatMap(({ grants }) => grants.map(({ relation }) => relation)),
    ),
  ];
  const nextRelationId = given.reduce((next, id) => Math.max(next, id + 1), saved.nextRelationId);
  return { ...saved, relations, nextRelationId };
}
