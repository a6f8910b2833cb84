/** `deploy` of a bundle. It adds what the model lacks and updates what it has, so it can be run again after a failure. */
import type { Application } from '../../../api/application.ts';
import type { Model } from '../../../api/model.ts';
import { keepOnly, mapValues, own } from '../../../api/records.ts';
import { applications } from '../../../kube/resources.ts';
import { exposeFor, optionsFor } from '../../bundle/convert.ts';
import type { Bundle, BundleApplication } from '../../bundle/read.ts';
import { dryRunManifest } from '../../cluster/change.ts';
import type { Session } from '../../cluster/session.ts';
import { type DeployRequest, deployCharm, prepareDeploy } from '../../operations/deploy.ts';
import { asksForTrust, trustFor } from '../bundle-trust.ts';
import { constraintsIn } from '../constraints.ts';
import { baseOfSeries, checkSpaces, firstRequestFor, type Order, requestFor, sourceFrom } from '../deploy-request.ts';
import { settingsOn } from '../exposure.ts';
import { sentenceFor } from '../failure.ts';
import { UsageError } from '../flags.ts';
import { offerUrl, parseOffer } from '../names.ts';
import { inform, modelOf, warn } from '../session.ts';
import type { DeployOptions } from './deploy.ts';
import { consumeOffer, makeOffer } from './offers.ts';
import { addRelation } from './relations.ts';

const forCharmsOnly = ['base', 'series', 'bind', 'config', 'constraints', 'numUnits', 'resource', 'to'] as const;

const understood = [
  ...['charm', 'channel', 'revision', 'base', 'series', 'scale', 'num_units', 'trust', 'options', 'optionsAsTyped'],
  ...[
    'resources',
    'storage',
    'constraints',
    'placement',
    'to',
    'offers',
    'bindings',
    'annotations',
    'expose',
    'exposed-endpoints',
  ],
];

const present = <T>(record: Record<string, T | null> | null | undefined): Record<string, T> =>
  keepOnly(record ?? {}, (value) => value !== null) as Record<string, T>;

function checkFields(name: string, app: BundleApplication): void {
  const unknown = Object.keys(app).find((field) => !understood.includes(field) && app[field]);
  if (unknown) throw new Error(`${unknown} is not supported`);
  checkSpaces(Object.values(app.bindings ?? {}).map(String));
  if (app.annotations) warn(`the annotations of ${name} are not kept: they are for Juju's dashboard`);
  if (Object.values(present(app.offers)).some((offer) => offer.acl))
    warn(`the offers of ${name} have no acl here: RBAC decides who may consume them`);
}

async function orderFor(
  name: string,
  app: BundleApplication,
  bundle: Bundle,
  options: DeployOptions,
  existing: Application | undefined,
): Promise<Order> {
  checkFields(name, app);
  if (!app.charm) throw new Error('it names no charm');
  const source = await sourceFrom(app.charm);
  const locals = new Map('local' in source ? [[app.charm, source.local]] : []);
  const published = locals.size === 0;
  const storage = (options.storage ?? []).flatMap((word) => {
    const [, owner, store = '', text = ''] = /^([^:=]+):([^=]+)=(.*)$/.exec(word) ?? [];
    if (!owner || !own(bundle.applications ?? {}, owner))
      throw new UsageError(`for a bundle, write --storage APPLICATION:STORE=SIZE, not ${word}`);
    return owner === name ? [[store, text]] : [];
  });
  // As with `expose`, the settings that the application has already count too, such as a limit to CIDRs.
  const withSettings = { ...app, options: { ...(existing && settingsOn(existing)), ...present(app.options) } };
  const { trust: _, ...config } = present(optionsFor(app, { locals }));
  return {
    source,
    application: name,
    channel: published ? (app.channel ?? undefined) : undefined,
    revision: published && (app.revision ?? -1) >= 0 ? Number(app.revision) : undefined,
    base: baseOfSeries(app, published ? bundle : {}),
    scale: app.scale ?? undefined,
    trust: trustFor(app, options),
    expose: exposeFor(withSettings, (_, why) => {
      throw new Error(why);
    }),
    config,
    resources: mapValues(
      keepOnly(present(app.resources), (value) => value !== -1),
      String,
    ),
    storage: { ...present(app.storage), ...Object.fromEntries(storage) },
    constraints: constraintsIn([app.constraints ?? '']),
    placement: [app.placement ?? [], app.to ?? []].flat(),
  };
}

async function checkedRequest(
  session: Session,
  order: Order,
  model: Model,
  existing: Application | undefined,
): Promise<DeployRequest> {
  const request = await (existing ? requestFor(order, model, existing) : firstRequestFor(session, order, model));
  dryRunManifest(await prepareDeploy(session, session.namespace, request));
  return request;
}

function checkBundle(bundle: Bundle, options: DeployOptions, name: string | undefined): void {
  const misplaced =
    name === undefined ? forCharmsOnly.find((flag) => options[flag] !== undefined) : "an application's name";
  if (misplaced)
    throw new UsageError(`${misplaced.replace('numUnits', 'num-units')} cannot be given for a bundle: use an overlay`);
  if (Object.keys(bundle.machines ?? {}).length > 0)
    throw new Error('cannot deploy bundle: there are no machines on Kubernetes');
  const trusted = Object.keys(keepOnly(present(bundle.applications), (app) => asksForTrust(app) === true));
  if (trusted.length > 0 && !options.trust && !options.force) {
    throw new Error(
      `the bundle asks for trust for ${trusted.join(', ')}: repeat with --trust to give it, or --force to go without`,
    );
  }
}

const about = (subject: string) => (cause: unknown) => {
  throw cause instanceof UsageError
    ? cause
    : new Error(`cannot deploy bundle: ${subject}: ${sentenceFor(cause)}`, { cause });
};

export async function deployBundle(
  session: Session,
  options: DeployOptions,
  bundle: Bundle,
  name: string | undefined,
): Promise<void> {
  checkBundle(bundle, options, name);
  const model = await modelOf(session);
  const apps = Object.entries(present(bundle.applications));
  const remotes = Object.entries(present(bundle.saas)).map(([alias, { url }]) => {
    const address = parseOffer(url ?? '');
    if (!address) throw new Error(`cannot deploy bundle: the url of saas ${alias} names no MODEL.OFFER`);
    return { alias, address };
  });
  const known = [...apps.map(([name]) => name), ...remotes.map(({ alias }) => alias)];
  const stranger = bundle.relations?.flat().find((end) => !known.includes(end.split(':')[0] ?? ''));
  if (stranger) throw new Error(`cannot deploy bundle: a relation names ${stranger}, which is not in it`);

  // Everything is read and checked before the first write.
  const steps: [description: string, work: () => Promise<unknown>][] = [];
  for (const [name, app] of apps) {
    const existing = await session.kube.get(applications, { namespace: session.namespace, name });
    const request = await orderFor(name, app, bundle, options, existing)
      .then((order) => checkedRequest(session, order, model, existing))
      .catch(about(`application ${name}`));
    steps.push([`deploy application ${name}`, () => deployCharm(session, request, { impatient: true })]);
    for (const [offer, { endpoints }] of Object.entries(present(app.offers))) {
      steps.push([`create offer ${offer}`, () => makeOffer(session, name, offer, endpoints ?? [])]);
    }
  }
  for (const { alias, address } of remotes)
    steps.push([`consume offer ${offerUrl(address)} as ${alias}`, () => consumeOffer(session, address, alias)]);
  for (const ends of bundle.relations ?? [])
    steps.push([`add relation ${ends.join(' - ')}`, () => addRelation(session, ends)]);

  for (const [description, work] of steps) {
    inform(options, `- ${description}`);
    if (!options.dryRun) await work().catch(about(description));
  }
  if (!options.dryRun) inform(options, 'Deploy of bundle completed.');
}
