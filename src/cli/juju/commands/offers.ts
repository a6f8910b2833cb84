import type { Application } from '../../../api/application.ts';
import { parseEndpoint } from '../../../api/endpoint.ts';
import type { Model } from '../../../api/model.ts';
import { mapValues, own } from '../../../api/records.ts';
import { plural } from '../../../api/text.ts';
import { applications, models, relations } from '../../../kube/resources.ts';
import { applyChange } from '../../cluster/change.ts';
import { removeAll, withRemoval } from '../../cluster/removal.ts';
import { find, type Session } from '../../cluster/session.ts';
import { patched } from '../../manifests/merge-patch.ts';
import { asAnnotations } from '../annotations.ts';
import { UsageError } from '../flags.ts';
import { checkName, controllerName, type OfferAddress, offerUrl, parseOffer } from '../names.ts';
import { consumedBy, findOffer, type Offer, offersOf } from '../offers.ts';
import { print } from '../output.ts';
import { requireConsent } from '../prompt.ts';
import { type ForceOptions, forcing } from '../removal.ts';
import { inform, modelOf, type Options, openModel, promptly } from '../session.ts';
import { offerReports } from '../status/remote.ts';
import { readSnapshot } from '../status/snapshot.ts';
import { offerTable } from '../status/tables.ts';

/** By endpoint, the models that may relate to it. Null withdraws the endpoint. */
type Audience = Record<string, string[] | null>;

const audienceOf = ({ spec }: Application, endpoint: string): string[] =>
  own(spec.offers ?? {}, endpoint)?.models ?? [];

const eachOf = (endpoints: string[], audience: (endpoint: string) => string[] | null): Audience =>
  Object.fromEntries(endpoints.map((endpoint) => [endpoint, audience(endpoint)]));

async function setAudience(session: Session, before: Application, audience: Audience): Promise<void> {
  const spec = patched(before.spec, { offers: mapValues(audience, (models) => models && { models }) });
  await applyChange(session, { resource: applications, before, after: { ...before, spec } }, promptly);
}

async function nameOffer({ kube }: Session, app: Application, name: string, endpoints: string | null): Promise<void> {
  await kube.patch(applications, app.metadata, {
    metadata: { annotations: asAnnotations('offer', { [name]: endpoints }) },
  });
}

/** With its UUID, so that a later model of the same name does not inherit the offer. */
const referenceTo = ({ metadata, status }: Model): string => `${metadata.name}@${status?.uuid}`;

const lookUp = async ({ kube }: Session, address: OfferAddress): Promise<Offer | undefined> =>
  findOffer(await kube.list(applications, { namespace: address.model }), address);

export async function requireOffer(session: Session, address: OfferAddress): Promise<Offer> {
  const offer = await lookUp(session, address);
  if (!offer) throw new Error(`application offer "${offerUrl(address)}" not found`);
  return offer;
}

/** Makes an offer, or changes the endpoints of the application's offer of that name. No model may use it yet. */
export async function makeOffer(
  session: Session,
  application: string,
  name: string,
  endpoints: string[],
): Promise<void> {
  const app = await find(session, applications, application);
  const holder = (await lookUp(session, { model: session.namespace, name: checkName(name, 'offer') }))?.app.metadata
    .name;
  if (holder && holder !== application) throw new Error(`offer "${name}" already exists, for application ${holder}`);
  const dropped = endpointsOnlyIn(app, name).filter((endpoint) => !endpoints.includes(endpoint));
  const used = dropped.find((endpoint) => audienceOf(app, endpoint).length > 0);
  if (used)
    throw new Error(`cannot take endpoint ${used} out of offer "${name}", which is consumed: use remove-offer first`);
  await setAudience(session, app, {
    ...eachOf(dropped, () => null),
    ...eachOf(endpoints, (one) => audienceOf(app, one)),
  });
  await nameOffer(session, app, name, endpoints.join(','));
}

/** The endpoints of this offer that no other offer of the application has. */
function endpointsOnlyIn(app: Application, name: string): string[] {
  const { mine = [], others = [] } = Object.groupBy(offersOf(app), (one) => (one.name === name ? 'mine' : 'others'));
  return mine
    .flatMap(({ endpoints }) => endpoints)
    .filter((one) => !others.some(({ endpoints }) => endpoints.includes(one)));
}

export async function offer(options: Options, text: string, given: string | undefined): Promise<void> {
  const [, model, application, list] = /^(?:(.+)\.)?([^.:]+):([^.:]+)$/.exec(text) ?? [];
  if (!application || !list) throw new UsageError('endpoints must be written [MODEL.]APPLICATION:ENDPOINT[,ENDPOINT]');
  const session = await openModel(options, model);
  const [name, endpoints] = [given ?? application, list.split(',')];
  await makeOffer(session, application, name, endpoints);
  const url = offerUrl({ model: session.namespace, name });
  inform(options, `Application "${application}" endpoints [${endpoints.join(', ')}] available at "${url}"`);
}

export async function listOffers(options: Options): Promise<void> {
  const snapshot = await readSnapshot(await openModel(options));
  const reports = offerReports(snapshot);
  const listed = mapValues(reports, ({ application, charm, endpoints }, name) => {
    return {
      application,
      store: controllerName(),
      charm,
      'offer-url': offerUrl({ model: snapshot.name, name }),
      endpoints,
    };
  });
  print(options, listed, () => offerTable(reports));
}

export async function removeOffer(
  options: Options & { force?: boolean; yes?: boolean },
  texts: string[],
): Promise<void> {
  for (const text of texts) {
    const address = parseOffer(text);
    const session = await openModel(options, address?.model);
    const { app, name } = await requireOffer(session, address ?? { model: session.namespace, name: text });
    const connected = own(offerReports(await readSnapshot(session)), name)?.['total-connected-count'];
    if (connected && !options.force) {
      throw new Error(
        `cannot delete application offer "${name}": offer has ${plural(connected, 'relation')}; add --force to break them`,
      );
    }
    if (connected && !options.yes) await requireConsent(`This breaks the relations of offer ${name}. Continue [y/N]? `);
    await setAudience(
      session,
      app,
      eachOf(endpointsOnlyIn(app, name), () => null),
    );
    await nameOffer(session, app, name, null);
  }
}

/** Adds this model to those that may relate to the offer, and gives the offer a name here. Safe to repeat. */
export async function consumeOffer(session: Session, address: OfferAddress, alias: string): Promise<Offer> {
  const { kube, namespace } = session;
  if (address.model === namespace)
    throw new Error('cannot consume an offer of the same model: relate to its application');
  const [model, offer] = await Promise.all([modelOf(session), requireOffer(session, address)]);
  const earlier = own(consumedBy(model), checkName(alias, 'SAAS'));
  const isTaken = earlier
    ? offerUrl(earlier) !== offerUrl(address)
    : await kube.get(applications, { namespace, name: alias });
  if (isTaken)
    throw new Error(`cannot consume ${offerUrl(address)} as "${alias}": that name already exists; give another`);
  const withUs = (endpoint: string) => [...new Set([...audienceOf(offer.app, endpoint), referenceTo(model)])];
  await setAudience(session, offer.app, eachOf(offer.endpoints, withUs));
  const annotations = asAnnotations('saas', { [alias]: `${address.model}.${address.name}` });
  await kube.patch(models, model.metadata, { metadata: { annotations } });
  return offer;
}

export async function consume(options: Options, text: string, alias: string | undefined): Promise<void> {
  const address = parseOffer(text);
  if (!address || address.endpoint) throw new UsageError('an offer is written [USER/]MODEL.OFFER, with no endpoint');
  await consumeOffer(await openModel(options), address, alias ?? address.name);
  inform(options, `Added ${offerUrl(address)} as ${alias ?? address.name}`);
}

/** Removes the relations to the offer, and this model's leave to make any. */
async function leave(session: Session, model: Model, { app, endpoints }: Offer, options: ForceOptions): Promise<void> {
  const { kube, namespace } = session;
  const isOffered = (text: string) => {
    const { model, application, endpoint = endpoints[0] ?? '' } = parseEndpoint(text, namespace);
    return model === app.metadata.namespace && application === app.metadata.name && endpoints.includes(endpoint);
  };
  const related = (await kube.list(relations, { namespace })).filter(({ spec, status }) =>
    (status?.endpoints ?? spec.endpoints).some(isOffered),
  );
  const targets = related.map((relation) => withRemoval(relations, relation, forcing(options)));
  await removeAll(session, { targets, dependents: [] }, { detach: true });
  await setAudience(
    session,
    app,
    eachOf(endpoints, (one) => audienceOf(app, one).filter((entry) => entry !== referenceTo(model))),
  );
}

export async function removeSaas(options: Options & ForceOptions, aliases: string[]): Promise<void> {
  const session = await openModel(options);
  for (const alias of aliases) {
    const model = await modelOf(session);
    const { [alias]: _, ...others } = consumedBy(model);
    const address = own(consumedBy(model), alias);
    if (!address) throw new Error(`saas application "${alias}" not found`);
    const isShared = Object.values(others).some((other) => offerUrl(other) === offerUrl(address));
    const offer = isShared ? undefined : await lookUp(session, address);
    if (offer) await leave(session, model, offer, options);
    await session.kube.patch(models, model.metadata, {
      metadata: { annotations: asAnnotations('saas', { [alias]: null }) },
    });
  }
}
