/**
 * Stand-ins for the ledgers of other models. They hold only what a model's own charms are told, or would be if they
 * took up an offer: the shared endpoints, and the units, databags and granted secrets of the relations on them.
 */
import { keepOnly, mapValues, own, pick } from '../../api/records.ts';
import type { Charm } from '../../charm/charm.ts';
import { nothingTold } from '../../lifecycle/hooks/told.ts';
import {
  type Accepted,
  type ApplicationKey,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Ledger,
  type ModelLedger,
  type RelationRecord,
  type Revision,
  type SecretRecord,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { offerTo } from '../../lifecycle/relations/consent.ts';
import type { Link } from '../../lifecycle/relations/link.ts';
import { endpointsOf } from '../../lifecycle/relations/plan.ts';
import { aliasFor } from '../../lifecycle/relations/request.ts';
import { emptyLedger } from '../../workload/spec/plan.ts';
import { bagsOutline, type Reveal } from './outline.ts';
import { withheldValue } from './withheld.ts';

/** The key that stands for an application which uses one of the model's offers. Charms know it by this alias alone. */
export const aliasKey = (key: ApplicationKey): ApplicationKey => `${splitKey(key).model}.${aliasFor(key)}.0`;

const openEndpoints = (app: ApplicationLedger, home: ModelLedger): string[] =>
  Object.keys(app.accepted.offers).filter((endpoint) => offerTo(app, endpoint, home) === 'open');

interface Neighbour {
  app: ApplicationLedger;
  /** The key under which it is disclosed. */
  key: ApplicationKey;
  offered: string[];
  /** Its links to the home model. */
  links: Link[];
}

function revisionStandIn({ app, key, offered, links }: Neighbour): Revision {
  const shared = [...offered, ...links.map(({ endpoint }) => endpoint)];
  const declared = app.revisions[app.accepted.revision]?.charm.endpoints ?? {};
  const charm: Charm = {
    name: splitKey(key).name,
    endpoints: keepOnly(declared, (_, endpoint) => shared.includes(endpoint)),
    ...{ extraBindings: [], containers: {}, resources: {}, storage: {}, options: {}, actions: {} },
    ...{ assumes: [], bases: [] },
  };
  return { charm, source: '', archive: { stored: withheldValue }, resources: {} };
}

const sharedBags = ({ app, links }: Neighbour, { bags }: Pick<UnitLedger, 'bags'>, reveal: Reveal) =>
  bagsOutline(
    applicationKey(app),
    keepOnly(bags, (_, bagKey) => links.some((link) => link.bagKey === bagKey)),
    reveal,
  );

function grantedSecrets({ app, links }: Neighbour): Record<string, SecretRecord> {
  const all = mapValues(app.secrets, ({ owner, latest, grants }) => ({
    ...{ owner, latest, revisions: {} },
    grants: grants.filter(({ relation }) => links.some(({ id }) => id === relation)),
  }));
  return keepOnly(all, ({ grants }) => grants.length > 0);
}

function applicationStandIn(neighbour: Neighbour, home: ModelLedger, reveal: Reveal): ApplicationLedger {
  const { app, key, offered } = neighbour;
  const [model = '', name = '', instance = ''] = key.split('.');
  const accepted: Accepted = {
    ...{ revision: 'shared', scale: app.accepted.scale, config: {}, trust: 'None', clusterRoles: [], storage: {} },
    offers: Object.fromEntries(offered.map((endpoint) => [endpoint, [`${home.name}@${home.uuid}`]])),
    template: { inputs: '', agentImage: '', pod: {} },
  };
  return {
    ...emptyLedger({ model, name, instance, modelUuid: app.modelUuid }, accepted, ''),
    ...pick(app, 'roster', 'gone'),
    revisions: { shared: revisionStandIn(neighbour) },
    bags: sharedBags(neighbour, app, reveal),
    secrets: grantedSecrets(neighbour),
    removal: app.removal && pick(app.removal, 'since', 'step', 'stepSince'),
  };
}

function unitStandIn(neighbour: Neighbour, unit: UnitLedger, ledgers: Ledgers, reveal: Reveal): UnitLedger {
  const { key, links } = neighbour;
  const isHomes = (id: string) =>
    links.some(({ remote }) => ledgers.application(remote.application ?? '')?.secrets[id]);
  const tracked = keepOnly(unit.tracking, (_, id) => isHomes(id));
  return {
    ...pick(unit, 'kind', 'number', 'incarnation', 'dead'),
    ...{ application: key, seq: 0, ports: {}, status: { state: 'unknown', message: '', since: 0 }, history: [] },
    told: { ...nothingTold, relations: keepOnly(unit.told.relations, (_, id) => links.some((one) => one.id === +id)) },
    bags: sharedBags(neighbour, unit, reveal),
    tracking: mapValues(tracked, (one) => pick(one, 'revision', 'announced')),
  };
}

function modelStandIn({ name, uuid }: ModelLedger, neighbours: Neighbour[]): ModelLedger {
  const relations = neighbours.flatMap(({ key, links }) =>
    links.map(({ record, id, endpoint }): RelationRecord => {
      const ends = [{ application: key, endpoint }];
      const shown = { ...pick(record, 'id', 'interface', 'foreign', 'dying'), ends };
      return { ...shown, object: record.object && { name: `relation-${id}`, endpoints: endpointsOf(shown, name) } };
    }),
  );
  return { kind: 'model', name, uuid, nextRelationId: Math.max(0, ...relations.map(({ id }) => id + 1)), relations };
}

export interface Neighbourhood {
  /** The home model's relations, with the far ends under the keys of their stand-ins. */
  relations: RelationRecord[];
  standIns: Ledger[];
}

export function neighboursOf(ledgers: Ledgers, home: ModelLedger, reveal: Reveal): Neighbourhood {
  const offering = ledgers
    .models()
    .flatMap(({ name }) => (name === home.name ? [] : ledgers.applicationsIn(name)))
    .filter((app) => !app.gone && openEndpoints(app, home).length > 0)
    .map(applicationKey);
  const farEnds = (records: RelationRecord[]) => records.flatMap(({ foreign }) => foreign?.application ?? []);
  const named = new Set([...offering, ...farEnds(home.relations.filter(({ object }) => object))]);
  const shownKey = (key: ApplicationKey) => (named.has(key) ? key : aliasKey(key));

  const neighbours = [...named.union(new Set(farEnds(home.relations)))].flatMap((key): Neighbour[] => {
    const app = ledgers.application(key);
    const links = ledgers.links(key).filter(({ record }) => record.foreign?.modelUuid === home.uuid);
    return app ? [{ app, key: shownKey(key), offered: openEndpoints(app, home), links }] : [];
  });
  const models = [...Map.groupBy(neighbours, ({ app }) => app.model)].flatMap(([name, within]) => {
    const model = ledgers.model(name);
    return model && within.some(({ app }) => app.modelUuid === model.uuid) ? modelStandIn(model, within) : [];
  });
  const members = neighbours.flatMap((one) => [
    applicationStandIn(one, home, reveal),
    ...ledgers.units(applicationKey(one.app)).map((unit) => unitStandIn(one, unit, ledgers, reveal)),
  ]);
  const relations = home.relations.map(({ foreign, ...record }) => ({
    ...record,
    foreign: foreign && { ...foreign, application: shownKey(foreign.application) },
  }));
  return { relations, standIns: [...models, ...members] };
}

function joinApplications(a: ApplicationLedger, b: ApplicationLedger): ApplicationLedger {
  const offers = mapValues({ ...a.accepted.offers, ...b.accepted.offers }, (_, endpoint) =>
    [a, b].flatMap(({ accepted }) => own(accepted.offers, endpoint) ?? []),
  );
  const [was, is] = [acceptedRevision(a), acceptedRevision(b)];
  const charm = { ...is.charm, endpoints: { ...was.charm.endpoints, ...is.charm.endpoints } };
  return {
    ...b,
    accepted: { ...b.accepted, offers },
    revisions: { shared: { ...is, charm } },
    bags: { ...a.bags, ...b.bags },
    secrets: mapValues({ ...a.secrets, ...b.secrets }, (record, id) => ({
      ...record,
      grants: [a, b].flatMap(({ secrets }) => secrets[id]?.grants ?? []),
    })),
  };
}

/** Two models may have one neighbour, and each is told only its own share. Adds a share to what is already known. */
export function joinStandIn(known: Ledgers, share: Ledger): Ledger {
  if (share.kind === 'model') {
    const { relations = [], nextRelationId = 0 } = known.model(share.name) ?? {};
    const next = Math.max(nextRelationId, share.nextRelationId);
    return { ...share, relations: [...relations, ...share.relations], nextRelationId: next };
  }
  if (share.kind === 'application') {
    const app = known.application(applicationKey(share));
    return app ? joinApplications(app, share) : share;
  }
  const unit = known.units(share.application).find(({ number }) => number === share.number);
  return {
    ...share,
    told: { ...share.told, relations: { ...unit?.told.relations, ...share.told.relations } },
    bags: { ...unit?.bags, ...share.bags },
    tracking: { ...unit?.tracking, ...share.tracking },
  };
}
