/** Turns what `deploy`, `refresh` and a bundle say of an application into the request that deploys it. */
import { existsSync } from 'node:fs';
import type { Application } from '../../api/application.ts';
import type { Expose } from '../../api/expose.ts';
import type { Trust } from '../../api/fields.ts';
import type { Model } from '../../api/model.ts';
import { splitUnit } from '../../api/names.ts';
import { mapValues } from '../../api/records.ts';
import { parseStore } from '../arguments/store-directive.ts';
import { baseFor } from '../bundle/convert.ts';
import { loadLedgers } from '../cluster/ledgers.ts';
import { chooseResources } from '../cluster/resources.ts';
import type { Session } from '../cluster/session.ts';
import { type LocalCharm, readLocalCharm } from '../cluster/upload.ts';
import { valuesFor } from '../operations/config.ts';
import type { DeployRequest } from '../operations/deploy.ts';
import { asAnnotations, entriesOn } from './annotations.ts';
import { trustFrom } from './commands/config.ts';
import { podSettings } from './constraints.ts';
import { exposureAfter, settingsOn, splitSettings } from './exposure.ts';
import { UsageError } from './flags.ts';
import { textSetting } from './model-settings.ts';
import { type Options, state } from './session.ts';
import { isAssignment, optionsFile, optionsIn, pairsIn } from './settings-arguments.ts';

/** A charm on this machine, or a name on Charmhub. */
export type Source = { local: LocalCharm } | { name: string; revision?: number };

export interface Order {
  source: Source;
  application: string;
  channel?: string;
  revision?: number;
  base?: string;
  scale?: number;
  trust?: boolean;
  expose?: Expose;
  config: Record<string, unknown>;
  /** As typed. */
  resources: Record<string, string>;
  storage: Record<string, string>;
  constraints?: Record<string, string>;
  placement?: string[];
}

/** The flags that `deploy` and `refresh` share. */
export interface CharmOptions extends Options {
  channel?: string;
  revision?: number;
  base?: string;
  config?: string[];
  resource?: string[];
  storage?: string[];
  trust?: boolean;
  bind?: string;
}

export const isPath = (text: string): boolean => /^[./]|\.(charm|bundle|zip|ya?ml)$/.test(text);

export async function sourceFrom(text: string): Promise<Source> {
  if (isPath(text)) return { local: await readLocalCharm(text) };
  const [, name, revision] = /^(?:ch:(?:[\w.-]+\/){0,2})?([a-z][a-z0-9-]*?)(?:-(\d+))?$/.exec(text) ?? [];
  if (!name) throw new Error(`${JSON.stringify(text)} is neither a Charmhub name nor a path that starts with ./ or /`);
  if (existsSync(`${text}/metadata.yaml`)) {
    throw new Error(`${text} is ambiguous: write ./${text} for the folder, or ch:${text} for Charmhub's`);
  }
  return { name, revision: revision === undefined ? undefined : Number(revision) };
}

export const baseOfSeries = (app: { base?: string | null; series?: string | null }, bundle = {}): string | undefined =>
  baseFor(app, bundle, (_, why) => {
    throw new Error(`series ${why.replace(/;.*/, '')}: give a base, such as ubuntu@24.04`);
  });

export const charmNameOf = (source: Source): string => ('local' in source ? source.local.charm.name : source.name);

/** Every endpoint is in Juju's default space, so only that can be asked for. */
export function checkSpaces(spaces: string[]): void {
  const other = spaces.find((space) => space !== '' && space !== 'alpha');
  if (other) throw new Error(`cannot bind to space ${JSON.stringify(other)}: Kubernetes has no spaces`);
}

export async function orderFrom(options: CharmOptions, source: Source, application: string): Promise<Order> {
  const { channel, revision, base, trust, config: words = [], bind = '' } = options;
  checkSpaces(bind.split(/\s+/).map((binding) => binding.replace(/^.*=/, '')));
  const [path, another] = words.filter((word) => !isAssignment(word));
  if (another) throw new UsageError('only a single config YAML file can be specified');
  const charm = 'local' in source ? source.local.charm : undefined;
  const fromFile = path === undefined ? {} : valuesFor(charm, await optionsFile(path, application));
  const config = { ...fromFile, ...(await optionsIn(words.filter(isAssignment))) };
  // A store that is named alone asks for nothing but its defaults.
  const storage = pairsIn(options.storage?.map((word) => (isAssignment(word) ? word : `${word}=`)));
  return { source, application, channel, revision, base, trust, config, resources: pairsIn(options.resource), storage };
}

function storeFrom(text: string) {
  const store = parseStore(text);
  if (store.class !== 'rootfs' && store.class !== 'tmpfs') return store;
  throw new Error(`the pool ${store.class} is not supported: every store is a volume, so name a StorageClass or none`);
}

function charmFor({ source, channel, revision, base }: Order, model: Model): DeployRequest['charm'] {
  // Juju lets a base carry a risk, as in ubuntu@24.04/stable.
  const wanted = base?.replace(/\/.*/, '');
  if (!('local' in source)) {
    const url = textSetting(model, 'charmhub-url');
    return { charmhub: { name: source.name, channel, revision: revision ?? source.revision, base: wanted, url } };
  }
  if ((channel ?? revision) !== undefined)
    throw new Error('a channel and a revision are for Charmhub, not for a local charm');
  const { name, bases } = source.local.charm;
  const built = bases.map((one) => one.base);
  if (wanted && built.length > 0 && !built.includes(wanted)) {
    throw new Error(`base ${wanted} is not supported by charm ${name}, which is built for ${built.join(', ')}`);
  }
  return source;
}

/** What it leaves out, an existing application keeps. */
export async function requestFor(order: Order, model: Model, existing?: Application): Promise<DeployRequest> {
  const { source, application, scale, constraints = {}, placement } = order;
  const { settings, rest } = splitSettings(order.config);
  const { trust: trustOption, ...config } = rest;
  const trust: Trust | undefined = trustFrom(order.trust ?? trustOption);
  return {
    charm: charmFor(order, model),
    application,
    scale,
    trust,
    expose: order.expose ?? (existing && exposureAfter(existing.spec.expose, settingsOn(existing), settings)),
    annotations: Object.keys(settings).length > 0 ? asAnnotations('setting', settings) : undefined,
    config,
    resources: await chooseResources(order.resources, 'local' in source ? source.local.charm : undefined),
    storage: mapValues(order.storage, storeFrom),
    pod: podSettings(constraints, placement),
    arch: constraints.arch ?? entriesOn(model, 'constraint').arch ?? 'amd64',
  };
}

/** By store, the volumes that earlier applications of this name and charm have left. */
async function volumesLeft(
  { kube, namespace }: Session,
  { application, source }: Order,
): Promise<Record<string, string[]>> {
  const ledgers = await loadLedgers(kube, [namespace], state);
  const records = ledgers
    .applicationsIn(namespace)
    .filter(({ name, gone, formerCharm }) => gone && name === application && formerCharm === charmNameOf(source))
    .filter(({ removal }) => removal?.storage !== 'Destroy')
    .flatMap(({ volumes = {} }) =>
      Object.entries(volumes).map(([slot, { name }]) => ({ store: splitUnit(slot)?.application ?? '', name })),
    )
    .filter(({ store }) => !('local' in source) || Object.hasOwn(source.local.charm.storage, store));
  const byStore = Map.groupBy(records, ({ store }) => store);
  return Object.fromEntries([...byStore].map(([store, all]) => [store, all.map(({ name }) => name)]));
}

/**
 * For an application that does not exist yet. It gets the model's constraints and default base. As in Juju it starts
 * empty, where a manifest would take back the volumes of a removed namesake.
 */
export async function firstRequestFor(session: Session, order: Order, model: Model): Promise<DeployRequest> {
  const constraints = { ...entriesOn(model, 'constraint'), ...order.constraints };
  const base = order.base ?? ('local' in order.source ? undefined : textSetting(model, 'default-base'));
  const request = await requestFor({ ...order, constraints, base }, model);
  const left = mapValues(await volumesLeft(session, order), (abandon, store) => ({
    ...request.storage?.[store],
    abandon,
  }));
  return { ...request, storage: { ...request.storage, ...left } };
}
