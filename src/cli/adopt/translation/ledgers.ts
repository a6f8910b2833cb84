/** The ledgers of a Juju model and of its applications. */
import type { ApplicationSpec } from '../../../api/application.ts';
import { checkConfig } from '../../../charm/config.ts';
import {
  type Accepted,
  type ApplicationLedger,
  applicationKey,
  type ModelLedger,
  type RelationRecord,
  type Revision,
  type UnitLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import { revisionKey } from '../../../workload/spec/acceptance.ts';
import { emptyLedger } from '../../../workload/spec/plan.ts';
import { slotKey } from '../../../workload/volumes/records.ts';
import type { Dump } from './dump.ts';
import { type Adoptable, charmOrigin, identityOf, type JujuModel, leads, numberOf } from './juju-model.ts';
import { relationManifest } from './manifests.ts';
import { secretRecords } from './secrets.ts';
import { bagOf, bagsOf, first, statusOf, type Translating, unitLedger } from './unit-ledger.ts';

export function modelLedger({ dump, applications }: JujuModel<Adoptable>): ModelLedger {
  const keys = new Map(applications.map(({ dumped, set }) => [dumped.name, applicationKey(identityOf(dump, set))]));
  const relations = dump.relations.map((relation): RelationRecord => {
    const { id, endpoints } = relation;
    const ends = endpoints.map((end) => ({ application: keys.get(end['application-name']) ?? '', endpoint: end.name }));
    const record = { id, interface: endpoints[0]?.interface ?? '', ends };
    if (ends.length === 1) return { ...record, peer: true };
    const { metadata, spec } = relationManifest(dump, relation);
    return { ...record, object: { name: metadata.name, endpoints: spec.endpoints } };
  });
  const nextRelationId = Math.max(dump.sequences.relation, ...relations.map(({ id }) => id + 1));
  return { kind: 'model', name: dump.config.name, uuid: dump.config.uuid, nextRelationId, relations };
}

/** A slot's storage id is its place in this list. Juju counts over the whole model, so the list has gaps. */
function storageIdsOf({ storages }: Dump, { dumped }: Adoptable): string[] {
  const slots = new Map(
    storages.flatMap(({ id, name: store, attachments }) => {
      const unit = dumped.units.find(({ name }) => attachments.includes(name));
      return unit ? [[Number(id.split('/').at(-1)), slotKey({ store, unit: numberOf(unit) })] as const] : [];
    }),
  );
  return Array.from({ length: Math.max(-1, ...slots.keys()) + 1 }, (_, id) => slots.get(id) ?? '');
}

/**
 * What Juju's pods run. No spec has its source, so the operator fetches the charm that the spec names, and takes only
 * the number and the base from this one.
 */
function runningRevision({ dumped, charm }: Adoptable): Revision {
  const { revision, base, isLocal } = charmOrigin(dumped);
  return {
    charm: charm.charm,
    source: '',
    archive: { download: { url: '', sha256: charm.digest } },
    resources: {},
    base,
    ...(isLocal ? { localNumber: revision || undefined } : { charmhub: { revision, resources: {} } }),
  };
}

/** The application's ledger and its units'. It counts as restored, so nothing acts on it until its spec is accepted. */
export function applicationLedgers(
  model: JujuModel<Adoptable>,
  app: Adoptable,
  { scale, trust }: ApplicationSpec,
  given: Pick<Translating, 'hasHeard' | 'values' | 'now'> & { ticketKey: string },
): [ApplicationLedger, ...UnitLedger[]] {
  const { dump } = model;
  const { dumped } = app;
  const context = { ...given, dump, app: dumped };
  const identity = identityOf(dump, app.set);
  const revision = runningRevision(app);
  const accepted: Accepted = {
    revision: revisionKey(revision),
    scale,
    config: checkConfig(revision.charm, dumped.settings),
    trust,
    clusterRoles: [],
    offers: {},
    storage: {},
    template: { inputs: '', agentImage: '', pod: {} },
  };
  const leader = dumped.units.find(leads);
  const ledger: ApplicationLedger = {
    ...emptyLedger(identity, accepted, given.ticketKey),
    revisions: { [accepted.revision]: revision },
    roster: Object.fromEntries(dumped.units.map((unit) => [numberOf(unit), { incarnation: first }])),
    storageIds: storageIdsOf(dump, app),
    cleared: true,
    leader: leader && { unit: numberOf(leader), incarnation: first },
    term: first,
    leaderSettings: bagOf(dumped['leadership-settings'], given.values),
    bags: bagsOf(context, (end) => end['application-settings']),
    secrets: secretRecords(model, dumped, given.hasHeard, given.values),
    status: statusOf(dumped.status),
    restored: true,
  };
  return [ledger, ...dumped.units.map((unit) => unitLedger(context, applicationKey(identity), unit))];
}
