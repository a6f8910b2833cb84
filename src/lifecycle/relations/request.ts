/** Decides whether a Relation object can become a relation now, and between which endpoints. */

import { sha256 } from '../../api/digest.ts';
import { type EndpointRef, formatEndpoint, parseEndpoint } from '../../api/endpoint.ts';
import type { Relation } from '../../api/relation.ts';
import { Refusal } from '../../api/verdict.ts';
import { CharmError } from '../../charm/charm.ts';
import { endpointOf, matchEndpoints, matchExternal, type Side } from '../../charm/endpoints.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type RelationRecord,
} from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { emptyValue } from '../ledger/values.ts';
import { offerTo } from './consent.ts';

/** Why an application has no ledger: there is no such object, or its charm is still on its way, or was refused. */
export type Absence = 'missing' | 'loading' | 'failed';

export interface RelationWorld {
  ledgers: Ledgers;
  absence(model: string, application: string): Absence;
  /** For a running application whose spec names another charm: whether that charm is still loading, or was refused. */
  nextCharm?(app: ApplicationLedger): Exclude<Absence, 'missing'> | undefined;
}

/** The Relation will most likely be recorded in a moment, once the other application's charm has loaded. */
export class AwaitsCharm extends Refusal {
  constructor(message: string) {
    super('ApplicationLoading', message, 'waiting');
  }
}

/**
 * The name that a charm sees for an application in another model. It is shaped like Juju's, and unlikely to match a
 * local name.
 */
export const aliasFor = (application: ApplicationKey): string => `remote-a${sha256(application).slice(0, 31)}`;

interface Party extends Side {
  app: ApplicationLedger;
  key: ApplicationKey;
}

function notYet(application: string, absence: Absence): Refusal {
  const which = `waiting for Application ${application}, which`;
  if (absence === 'loading') return new AwaitsCharm(`${which} is loading its charm`);
  return absence === 'missing'
    ? new Refusal('ApplicationNotFound', `${which} does not exist: apply it, or correct the name`, 'waiting')
    : new Refusal('ApplicationNotReady', `${which} cannot start its charm; see its status`, 'waiting');
}

/**
 * The refusal for an endpoint that is not offered. It is the same whether or not the application exists, so that a
 * tenant learns nothing about another model.
 */
function notOffered(ref: EndpointRef, home: string, { ledgers, absence }: RelationWorld): Refusal {
  const app = ledgers.named(ref.model, ref.application);
  const model = { name: home, uuid: ledgers.model(home)?.uuid };
  const offers = Object.keys(app?.accepted.offers ?? {})
    .filter((name) => name === (ref.endpoint ?? name))
    .map((name) => app && offerTo(app, name, model));
  const isComing = app ? offers.includes('unpinned') : absence(ref.model, ref.application) === 'loading';
  const hint = offers.includes('earlier')
    ? `, as ${home}@${model.uuid}: it was offered to an earlier model of this name`
    : '';
  const message = `waiting for ${formatEndpoint(ref, home)} to be offered to model ${home} in its Application's spec.offers`;
  return isComing ? new AwaitsCharm(message + hint) : new Refusal('NotOffered', message + hint, 'waiting');
}

function partyFor(ref: EndpointRef, home: string, world: RelationWorld): Party {
  const { ledgers, absence, nextCharm } = world;
  const application = formatEndpoint({ ...ref, endpoint: undefined }, home);
  const app = ledgers.named(ref.model, ref.application);
  const model = { name: home, uuid: ledgers.model(home)?.uuid };
  const offered = Object.keys(app?.accepted.offers ?? {}).filter((name) => app && offerTo(app, name, model) === 'open');
  if (ref.model !== home && !offered.includes(ref.endpoint ?? offered[0] ?? '')) throw notOffered(ref, home, world);
  if (!app) throw notYet(application, absence(ref.model, ref.application));
  if (app.removal) throw new Refusal('ApplicationRemoved', `Application ${application} is being removed`, 'waiting');
  if (nextCharm?.(app) === 'loading') throw notYet(application, 'loading');

  const { charm } = acceptedRevision(app);
  const visible = Object.entries(charm.endpoints).filter(([name]) => ref.model === home || offered.includes(name));
  const shown = { ...charm, endpoints: Object.fromEntries(visible) };
  return { app, key: applicationKey(app), application, charm: shown, endpoint: ref.endpoint };
}

function endpointsOf(first: Party, second: Party | undefined, { nextCharm }: RelationWorld): string[] {
  try {
    return second ? matchEndpoints(first, second) : [matchExternal(first)];
  } catch (error) {
    if (!(error instanceof CharmError)) throw error;
    // Wait rather than stall if either spec names a charm that is not accepted yet, since that one may have the
    // endpoint.
    const changing = [first, second].find((party) => party && nextCharm?.(party.app));
    throw changing ? notYet(changing.application, 'failed') : new Refusal('InvalidEndpoints', error.message);
  }
}

const allEnds = ({ ends, foreign }: RelationRecord): string[] =>
  [...ends, ...(foreign ? [foreign] : [])].map(({ application, endpoint }) => `${application}:${endpoint}`);

/** A key that is equal for two records that relate the same endpoints. */
const pairOf = (record: RelationRecord): string => [...allEnds(record).sort(), record.external?.name].join(' ');

function checkRoom(
  party: Party,
  endpoint: string,
  records: RelationRecord[],
  { ledgers }: RelationWorld,
  home: string,
): void {
  const limit = endpointOf(party.charm, endpoint)?.limit;
  if (!limit) return;
  // Count relations that another model has recorded, even if this endpoint's own model has no record of them yet.
  const elsewhere = ledgers
    .linksTo(party.key)
    .filter(
      ({ record, application }) =>
        !application.startsWith(`${home}.`) && (party.app.model !== home || record.foreign?.id === undefined),
    )
    .map(({ record }) => record);
  const users = [...new Set([...records, ...elsewhere])].filter((record) =>
    allEnds(record).includes(`${party.key}:${endpoint}`),
  );
  if (users.length < limit) return;
  const message = `relating ${party.application}:${endpoint} would exceed its maximum relation limit of ${limit}: delete another of its Relations`;
  throw new Refusal('RelationLimit', message, users.some(({ dying }) => dying) ? 'waiting' : 'stalled');
}

export const stillBreaking = ({ id }: RelationRecord): Refusal =>
  new Refusal('StillBreaking', `relation ${id} is dying, but not yet removed`, 'waiting');

function checkUnique(record: RelationRecord, records: RelationRecord[]): void {
  const pair = pairOf(record);
  const [end] = record.ends;
  const near = records.filter(({ ends }) => ends.some(({ application }) => application === end?.application));
  const twin = near.find((other) => pairOf(other) === pair);
  if (twin?.dying) throw stillBreaking(twin);
  if (twin) {
    const holder = twin.object ? `Relation ${twin.object.name}` : 'a Relation in the other model';
    throw new Refusal('AlreadyRelated', `${holder} already relates these endpoints: delete one of the two`);
  }
}

/** Builds the record for a Relation object. Throws a Refusal that says what it waits for, or what is wrong. */
export function recordFor(
  relation: Relation,
  id: number,
  records: RelationRecord[],
  world: RelationWorld,
): RelationRecord {
  const { name, namespace: home = '' } = relation.metadata;
  const { endpoints, external } = relation.spec;
  const refs = endpoints.map((text) => parseEndpoint(text, home));
  if (!refs.some(({ model }) => model === home)) {
    throw new Refusal('InvalidEndpoints', `one endpoint must be in this model, ${home}`);
  }
  const parties = refs.map((ref) => partyFor(ref, home, world));
  const [first, second] = parties as [Party, Party?];
  if (first.key === second?.key || first.app.name === external?.name) {
    throw new Refusal(
      'InvalidEndpoints',
      `cannot relate ${first.application} to itself; peer relations need no Relation`,
    );
  }
  const names = endpointsOf(first, second, world);
  const sides = parties.map((party, index) => ({ party, endpoint: names[index] ?? '' }));
  const far = sides.find(({ party }) => party.app.model !== home);
  const model = world.ledgers.model(home);
  const partner = model?.partners?.[relation.metadata.uid ?? ''];
  if (far && partner && partner !== far.party.app.modelUuid) {
    const fix = 'delete this Relation and apply it again to relate to the new one';
    throw new Refusal('ModelReplaced', `model ${far.party.app.model} is not the one that this was related to: ${fix}`);
  }
  if (far && offerTo(far.party.app, far.endpoint, { name: home, uuid: model?.uuid }) !== 'open') {
    throw new Refusal(
      'NotOffered',
      `waiting for ${far.party.application}:${far.endpoint} to be offered to model ${home} in its Application's spec.offers`,
      'waiting',
    );
  }

  const record: RelationRecord = {
    id,
    interface: endpointOf(first.charm, names[0] ?? '')?.interface ?? '',
    object: { name, endpoints },
    ends: sides.filter((side) => side !== far).map(({ party, endpoint }) => ({ application: party.key, endpoint })),
    external: external && { name: external.name, bag: { version: 0, value: emptyValue } },
    foreign: far && {
      application: far.party.key,
      endpoint: far.endpoint,
      modelUuid: far.party.app.modelUuid,
      alias: aliasFor(far.party.key),
    },
  };
  checkUnique(record, records);
  for (const { party, endpoint } of sides) checkRoom(party, endpoint, records, world, home);
  return record;
}
