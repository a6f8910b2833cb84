/** Converts a bundle to manifests, with no I/O. Whatever has no counterpart in Hookline is reported. */

import type { ApplicationSpec } from '../../api/application.ts';
import { isRoundedByKubernetes } from '../../api/json.ts';
import { apiVersion } from '../../api/names.ts';
import { keepOnly, own, unlessEmpty } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { isTextOption } from '../../charm/config.ts';
import { binarySize, parseStore } from '../arguments/store-directive.ts';
import type { LocalCharm } from '../cluster/upload.ts';
import { withoutNulls } from '../manifests/merge-patch.ts';
import { nameFrom } from '../manifests/object-name.ts';
import { partOf, respelled, withText } from '../manifests/reading.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { affinityFor, type Rule, tagRules, zoneRule } from './affinity.ts';
import { type ExposeSettings, exposeFrom, isExposeSetting, isUnsupportedSetting } from './expose.ts';
import type { Bundle, BundleApplication } from './read.ts';

export interface Target {
  model: string;
  /** What `trust: true` becomes. */
  trust: 'Namespace' | 'Cluster';
  /** By their paths. */
  locals: Map<string, LocalCharm>;
}

export interface Conversion {
  manifests: Manifest[];
  notCarried: string[];
  /** Warnings about values that were read as Juju reads them, which may not be what the author meant. */
  doubts: string[];
}

type Lose = (field: string, why: string) => void;

const bases: Record<string, string> = { focal: 'ubuntu@20.04', jammy: 'ubuntu@22.04', noble: 'ubuntu@24.04' };
const prose = ['bundle', 'name', 'description', 'tags', 'docs', 'issues', 'source', 'website', 'type'];
const carried = {
  bundle: ['applications', 'relations', 'saas', 'default-base', 'series', ...prose],
  application: [
    ...['charm', 'channel', 'revision', 'base', 'series', 'scale', 'num_units', 'trust', 'options', 'resources'],
    ...['storage', 'constraints', 'placement', 'to', 'offers', 'optionsAsTyped', 'expose', 'exposed-endpoints'],
  ],
};
const explanations: Record<string, string> = {
  machines: 'Hookline runs only Kubernetes charms',
  bindings: 'Kubernetes has no spaces',
  devices: 'ask for devices in spec.pod.containers.NAME.resources',
  annotations: "they are for Juju's dashboard",
};

const present = <T>(record: Record<string, T | null> | null | undefined) =>
  Object.entries(record ?? {}).filter((entry): entry is [string, T] => entry[1] !== null);

function loseUnknown(fields: object, known: string[], lose: Lose): void {
  for (const [field, value] of Object.entries(fields)) {
    if (!known.includes(field) && value !== null && value !== undefined && value !== false) {
      lose(field, own(explanations, field) ?? 'Hookline has no such setting');
    }
  }
}

export function baseFor(app: BundleApplication, bundle: Bundle, lose: Lose): string | undefined {
  const written = app.base ?? app.series ?? bundle['default-base'] ?? bundle.series;
  if (!written || written === 'kubernetes') return undefined;
  const base = own(bases, written) ?? /^[a-z]+@[\d.]+/.exec(written)?.[0];
  if (!base) lose('series', `${written} is not known; set spec.charm.charmhub.base`);
  return base;
}

function charmFor(app: BundleApplication, bundle: Bundle, { locals }: Target, lose: Lose): ApplicationSpec['charm'] {
  const upload = locals.get(app.charm ?? '')?.digest;
  if (upload) return { upload };
  const [, name, numbered] = /^(?:ch:)?(?:[\w.-]+\/){0,2}([a-z][a-z0-9-]*?)(?:-(\d+))?$/.exec(app.charm ?? '') ?? [];
  if (!name)
    throw new Error(app.charm ? `its charm ${app.charm} is neither a Charmhub name nor a path` : 'it names no charm');
  const revision = app.revision ?? Number(numbered ?? -1);
  const channel = app.channel ?? undefined;
  return {
    charmhub: { name, channel, revision: revision < 0 ? undefined : revision, base: baseFor(app, bundle, lose) },
  };
}

function resourcesFor(app: BundleApplication, isLocal: boolean, lose: Lose): ApplicationSpec['resources'] {
  const entries = present(app.resources).flatMap(
    ([name, value]): [string, { revision: number } | { image: string }][] => {
      const isPath =
        typeof value === 'string' && /^[.~]?\.?\/|^[^:@]*\.(ya?ml|json|zip|tgz|tar|gz|txt|snap)$/.test(value);
      if (typeof value === 'number' && !isLocal) return value < 0 ? [] : [[name, { revision: value }]];
      if (typeof value === 'string' && !isPath) return [[name, { image: value }]];
      lose(
        `resources.${name}`,
        `${isPath ? 'a local file' : 'a revision, for a local charm'}; give it an image, or a url and sha256`,
      );
      return [];
    },
  );
  return unlessEmpty(Object.fromEntries(entries));
}

function storageFor(app: BundleApplication, lose: Lose): ApplicationSpec['storage'] {
  const entries = present(app.storage).flatMap(([name, text]) => {
    try {
      const store = parseStore(text);
      if (store.class === 'rootfs' || store.class === 'tmpfs') {
        lose(`storage.${name}`, `the pool ${store.class}; it gets a volume of the default class`);
        return [[name, { size: store.size }]];
      }
      return [[name, store]];
    } catch (error) {
      lose(`storage.${name}`, messageOf(error));
      return [];
    }
  });
  return unlessEmpty(Object.fromEntries(entries));
}

function rulesFor(tags: string, lose: Lose): Rule[] {
  try {
    return tagRules(tags);
  } catch (error) {
    lose('constraints', `tags=${tags}: ${messageOf(error)}`);
    return [];
  }
}

/** Juju reserves a pod's memory and CPU through its charm container. */
export function podFor(
  app: Pick<BundleApplication, 'constraints' | 'placement' | 'to'>,
  lose: Lose,
): ApplicationSpec['pod'] {
  const nodeSelector: Record<string, string> = {};
  const requests: Record<string, string> = {};
  const rules: Rule[] = [];
  for (const constraint of app.constraints?.split(/\s+/).filter(Boolean) ?? []) {
    const [key, value = ''] = constraint.split(/=(.*)/);
    const memory = binarySize(/^\d+$/.test(value) ? `${value}M` : value);
    if (key === 'arch' && value) nodeSelector['kubernetes.io/arch'] = value.replace('ppc64el', 'ppc64le');
    else if (key === 'mem' && memory) requests.memory = memory;
    else if (key === 'cpu-power' && /^\d+$/.test(value)) requests.cpu = `${value}m`;
    else if (key === 'tags' && value) rules.push(...rulesFor(value, lose));
    else if (key === 'zones' && value) rules.push(zoneRule(value));
    else lose('constraints', `${constraint}; see spec.pod`);
  }
  for (const term of [app.placement ?? [], app.to ?? []].flat().flatMap((text) => text.split(','))) {
    const [, label, value = ''] = /^\s*([\w./-]+)=([\w.-]*)\s*$/.exec(term) ?? [];
    if (label) nodeSelector[label] = value;
    else lose('to', `${term} is no node label; see spec.pod`);
  }
  const containers = unlessEmpty(requests) && { charm: { resources: { requests } } };
  return unlessEmpty(
    withoutNulls({ nodeSelector: unlessEmpty(nodeSelector), affinity: affinityFor(rules), containers }),
  );
}

const optionsIn = ({ options, optionsAsTyped }: BundleApplication) => ({
  value: options ?? {},
  asTyped: optionsAsTyped,
});

export function optionsFor(app: BundleApplication, { locals }: Pick<Target, 'locals'>): Record<string, unknown> {
  const charm = locals.get(app.charm ?? '')?.charm;
  const wantsText = ([option = '']: readonly string[]) =>
    (charm !== undefined && isTextOption(charm, option)) || isRoundedByKubernetes(app.options?.[option]);
  return withText(optionsIn(app), wantsText) as Record<string, unknown>;
}

/** Finds numbers such as `1.10` and `0755` that may be meant as text, where there is no local charm to ask. */
function doubtsIn({ applications }: Bundle, { locals }: Target): string[] {
  return present(applications)
    .filter(([, app]) => !locals.has(app.charm ?? ''))
    .flatMap(([name, app]) =>
      respelled(optionsIn(app)).flatMap((path) => {
        const { value, asTyped } = partOf(optionsIn(app), path);
        // A signed exponent is how Juju exports a float.
        if (typeof value === 'boolean' || /e[-+]/.test(`${asTyped}`) || isRoundedByKubernetes(value)) return [];
        return `applications.${name}.options.${path.join('.')}: ${asTyped} is the number ${value}; quote it if it is text`;
      }),
    );
}

/** A limit that cannot be carried over leaves the application unexposed, never open to more than the bundle says. */
export function exposeFor(app: BundleApplication, lose: Lose): ApplicationSpec['expose'] {
  const given = present(app.options).filter(([name]) => isExposeSetting(name));
  const settings: ExposeSettings = Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
  const rules = Object.entries(app['exposed-endpoints'] ?? {});
  if (!app.expose && rules.length === 0) return undefined;
  try {
    if (rules.some(([endpoint, rule]) => endpoint !== '' || rule?.['expose-to-spaces']?.length))
      throw new Error('it is limited to endpoints or spaces: set spec.expose, with ports and sourceRanges');
    const cidrs = rules[0]?.[1]?.['expose-to-cidrs'] ?? [];
    return exposeFrom(settings, cidrs) ?? exposeFrom({ ...settings, 'kubernetes-service-type': 'LoadBalancer' }, cidrs);
  } catch (error) {
    lose(rules.length > 0 ? 'exposed-endpoints' : 'expose', `it cannot be exposed, as ${messageOf(error)}`);
    return undefined;
  }
}

function specFor(app: BundleApplication, bundle: Bundle, target: Target, lose: Lose): Partial<ApplicationSpec> {
  const charm = charmFor(app, bundle, target, lose);
  const offered = present(app.offers).flatMap(([, offer]) => offer.endpoints ?? []);
  if (offered.length > 0) lose('offers', 'who may use them; list those models in spec.offers');
  if (app.scale === undefined || app.scale === null) lose('scale', 'none is given; it gets 1 unit');
  const expose = exposeFor(app, lose);
  const config = keepOnly(optionsFor(app, target), (value, option) => {
    if (isExposeSetting(option) && !expose)
      lose(`options.${option}`, 'the application is not exposed; see spec.expose');
    if (isUnsupportedSetting(option)) lose(`options.${option}`, 'use spec.expose.annotations');
    if (isUnsupportedSetting(option) || isExposeSetting(option)) return false;
    const isSecret = typeof value === 'string' && /^secret:\S+$/.test(value);
    if (isSecret)
      lose(`options.${option}`, "a Juju secret's id; put its content in a Secret, and name that in spec.configFrom");
    return !isSecret && value !== null;
  });
  loseUnknown(app, carried.application, lose);
  return withoutNulls({
    charm,
    scale: app.scale ?? 1,
    trust: app.trust ? target.trust : undefined,
    config: unlessEmpty(config),
    resources: resourcesFor(app, charm.upload !== undefined, lose),
    storage: storageFor(app, lose),
    offers: unlessEmpty(Object.fromEntries(offered.map((endpoint) => [endpoint, { models: [] }]))),
    expose,
    pod: podFor(app, lose),
  });
}

/** An offer's address is `[CONTROLLER:][USER/]MODEL.OFFER`, and an offer is mostly named after its application. */
function remoteEnds({ saas }: Bundle, lose: Lose): Map<string, string> {
  const ends = present(saas).flatMap(([name, { url }]): [string, string][] => {
    const [, model, offer] = /([a-z0-9-]+)\.([a-z0-9-]+)(?::[\w-]+)?$/.exec(url ?? '') ?? [];
    const taken = `taken as the application ${offer} in model ${model} of this cluster, which must offer the endpoint`;
    lose(`saas.${name}`, offer ? `the offer ${url}; ${taken}` : 'its url names no MODEL.OFFER');
    return offer ? [[name, `${model}/${offer}`]] : [];
  });
  return new Map(ends);
}

function relationsFor(bundle: Bundle, names: Set<string>, namespace: string, lose: Lose): Manifest[] {
  const remote = remoteEnds(bundle, lose);
  const relations = new Map<string, Manifest>();
  for (const ends of bundle.relations ?? []) {
    const unknown = ends.map((end) => end.split(':')[0] ?? '').find((name) => !names.has(name) && !remote.has(name));
    if (unknown !== undefined) {
      lose(`relations: ${ends.join(' ')}`, `there is no application ${unknown}`);
      continue;
    }
    const endpoints = ends.map((end) => end.replace(/^[^:]+/, (name) => remote.get(name) ?? name));
    const pair = endpoints.toSorted().join(' ');
    const name = nameFrom(endpoints);
    const isTaken = relations.values().some(({ metadata }) => metadata.name === name);
    const metadata = { name: isTaken ? `${name}-${relations.size}` : name, namespace };
    if (!relations.has(pair)) relations.set(pair, { apiVersion, kind: 'Relation', metadata, spec: { endpoints } });
  }
  return [...relations.values()];
}

export function convertBundle(bundle: Bundle, target: Target): Conversion {
  const { model, trust } = target;
  const notCarried: string[] = [];
  const loseUnder =
    (prefix: string): Lose =>
    (field, why) =>
      void notCarried.push(`${prefix}${field}: ${why}`);
  loseUnknown(bundle, carried.bundle, loseUnder(''));

  const applications = Object.entries(bundle.applications ?? {}).flatMap(([name, app]): Manifest[] => {
    try {
      const spec = specFor(app ?? {}, bundle, target, loseUnder(`applications.${name}.`));
      return [{ apiVersion, kind: 'Application', metadata: { name, namespace: model }, spec }];
    } catch (error) {
      loseUnder('applications.')(name, messageOf(error));
      return [];
    }
  });
  const isTrusted = present(bundle.applications).some(([, app]) => app.trust);
  const exposed = new Set(applications.flatMap(({ spec }) => (spec as ApplicationSpec).expose?.type ?? []));
  const limits = {
    ...(isTrusted && { allowTrust: trust }),
    ...(!isTrusted && exposed.has('Ingress') && { allowExpose: [...exposed] }),
  };
  const names = new Set(applications.map(({ metadata }) => metadata.name));
  const manifests = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: model } },
    { apiVersion, kind: 'Model', metadata: { name: model }, spec: limits },
    ...applications,
    ...relationsFor(bundle, names, model, loseUnder('')),
  ];
  return { manifests, notCarried, doubts: doubtsIn(bundle, target) };
}
