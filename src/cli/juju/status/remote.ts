/** The offers that a model makes and those that it uses, as `status` shows them. No I/O. */
import { mapValues, unlessEmpty } from '../../../api/records.ts';
import { endpointOf } from '../../../charm/endpoints.ts';
import { acceptedRevision, applicationKey, splitKey } from '../../../lifecycle/ledger/ledger.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { offerUrl } from '../names.ts';
import { consumedBy, findOffer, type Offer, offersOf } from '../offers.ts';
import { charmFields } from './charm.ts';
import type { Snapshot } from './snapshot.ts';

const roles = { provides: 'provider', requires: 'requirer', peers: 'peer' };

const ledgerOf = ({ ledgers }: Snapshot, { model, app }: Offer) => ledgers.named(model, app.metadata.name);

function endpointsOf(snapshot: Snapshot, offer: Offer) {
  const app = ledgerOf(snapshot, offer);
  const entries = offer.endpoints.flatMap((name) => {
    const endpoint = app && endpointOf(acceptedRevision(app).charm, name);
    return endpoint ? [[name, { interface: endpoint.interface, role: roles[endpoint.role] }] as const] : [];
  });
  return Object.fromEntries(entries);
}

function leadsTo({ remote }: Link, offer: Offer | undefined): boolean {
  const { model, name } = splitKey(remote.application ?? '');
  return offer?.model === model && offer.app.metadata.name === name && offer.endpoints.includes(remote.endpoint);
}

/** The name of a link's far end: the one that its offer was consumed under, if any. */
export function remoteName(snapshot: Snapshot, link: Link): string {
  const consumed = Object.entries(link.record.foreign ? consumedBy(snapshot.model) : {});
  const found = consumed.find(([, address]) => leadsTo(link, findOffer(snapshot.remoteApplications, address)));
  return found?.[0] ?? link.remote.name;
}

export function offerReports(snapshot: Snapshot) {
  const reports = snapshot.applications.flatMap(offersOf).map((offer) => {
    const app = ledgerOf(snapshot, offer);
    const links = app ? snapshot.ledgers.links(applicationKey(app)) : [];
    const connected = links.filter(({ record, endpoint }) => record.foreign && offer.endpoints.includes(endpoint));
    const report = {
      application: offer.app.metadata.name,
      charm: charmFields(offer.app, app && acceptedRevision(app)).charm,
      'total-connected-count': connected.length,
      'active-connected-count': connected.filter(({ record }) => !record.dying).length,
      endpoints: endpointsOf(snapshot, offer),
    };
    return [offer.name, report] as const;
  });
  return Object.fromEntries(reports);
}

export function saasReports(snapshot: Snapshot) {
  const { ledgers, name: model } = snapshot;
  const links = ledgers.applicationsIn(model).flatMap((app) => ledgers.links(applicationKey(app)));
  return mapValues(consumedBy(snapshot.model), (address) => {
    const offer = findOffer(snapshot.remoteApplications, address);
    const isUnseen = snapshot.unseenModels?.includes(address.model);
    const { state = 'unknown', message } =
      offer || isUnseen
        ? (offer?.app.status?.workload ?? {})
        : { state: 'terminated', message: 'offer has been removed' };
    const byEndpoint = Object.groupBy(
      links.filter((link) => leadsTo(link, offer)),
      ({ remote }) => remote.endpoint,
    );
    const relations = mapValues(byEndpoint as Record<string, Link[]>, (all) =>
      all.map((link) => splitKey(link.application).name),
    );
    return {
      url: offerUrl(address),
      endpoints: offer && endpointsOf(snapshot, offer),
      'application-status': { current: state, message: message || undefined },
      relations: unlessEmpty(relations),
    };
  });
}
