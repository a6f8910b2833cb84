import { posix } from 'node:path';
import { z } from 'zod';
import { jujuRoot } from '../protocol/layout.ts';
import { featureExpression } from './assumes.ts';
import {
  type Assumption,
  type Charm,
  CharmError,
  type Endpoint,
  type Resource,
  type Store,
  type WorkloadContainer,
} from './charm.ts';
import { quote } from './quote.ts';
import { conform, count, fields, flag, named, nameLike } from './shape.ts';
import { suggest } from './suggest.ts';
import { isRecord, parseYaml } from './yaml.ts';

export type Metadata = Omit<Charm, 'options' | 'actions' | 'bases'>;

const file = 'metadata.yaml';
const storageRoot = `${jujuRoot}/storage`;
const fault = (place: string, cause: string) => new CharmError(`${file}: ${place}: ${cause}`);

// Names end up in paths, hook names and Kubernetes objects, so each kind is held to its pattern.
const charmName = nameLike(/^[a-zA-Z0-9][\w.-]*$/, 'letters, digits and hyphens');
const endpointName = nameLike(/^[a-z][a-z0-9]*([_-][a-z0-9]+)*$/, 'lowercase letters and digits, joined by - or _');
const storageName = nameLike(
  /^[a-z][a-z0-9]*(-\d*[a-z][a-z0-9]*)*$/,
  'lowercase letters and digits joined by -, with a letter in each part',
);
const containerName = nameLike(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'at most 63 lowercase letters, digits and hyphens',
);
const resourceName = nameLike(/^[a-zA-Z0-9][\w.-]*$/, 'letters, digits, dots, hyphens and underscores');

const location = z
  .string()
  .regex(/^\/[^\0]*$/, 'must be an absolute path')
  .optional();
const id = count.refine((value = 0) => value < 1000 || value > 9999, 'must lie outside the reserved range 1000-9999');

const endpoints = named(
  endpointName,
  z.preprocess(
    (value) => (typeof value === 'string' ? { interface: value } : value),
    fields({
      interface: z.string().min(1, 'is required'),
      limit: count,
      scope: z.enum(['global', 'container']).optional(),
    }),
  ),
);

const schema = fields({
  name: charmName,
  subordinate: flag,
  series: z.unknown().optional(),
  deployment: z.unknown().optional(),
  provides: endpoints,
  requires: endpoints,
  peers: endpoints,
  'extra-bindings': named(nameLike(/^\w[\w.-]*$/, 'letters, digits, dots, hyphens and underscores'), z.unknown()),
  containers: named(
    containerName,
    fields({
      resource: z.string(),
      mounts: z.array(fields({ storage: z.string(), location })).default([]),
      uid: id,
      gid: id,
    }),
  ),
  resources: named(
    resourceName,
    fields({
      type: z.enum(['oci-image', 'file']).default('file'),
      filename: z.string().optional(),
      'upstream-source': z.string().optional(),
    }),
  ),
  storage: named(
    storageName,
    fields({
      type: z.enum(['filesystem', 'block']),
      location,
      'minimum-size': z.string().optional(),
      'read-only': flag,
      multiple: fields({
        range: z
          .string()
          .regex(/^\d+(\+|-\d*)?$/, 'must be like 1, 1-3 or 1+')
          .optional(),
      }),
    }),
  ),
  assumes: z.array(z.unknown()).default([]),
  'charm-user': z.enum(['root', 'non-root', 'sudoer']).optional(),
});

type Declared = z.output<typeof schema>;

export function parseMetadata(text: string): Metadata {
  const declared = conform(
    file,
    schema,
    parseYaml(file, text, (path) => !['limit', 'uid', 'gid'].includes(path.at(-1) ?? '')),
  );
  refuseOtherKinds(declared);
  const endpoints = endpointsOf(declared);
  const extraBindings = Object.keys(declared['extra-bindings']);
  const repeated = extraBindings.find((name) => Object.hasOwn(endpoints, name));
  if (repeated) throw fault(`extra-bindings.${repeated}`, 'an endpoint has the same name; remove the binding');
  const resources = mapValues(declared.resources, resourceOf);
  const storage = mapValues(declared.storage, storeOf);
  return {
    name: declared.name,
    endpoints,
    extraBindings,
    containers: mapValues(declared.containers, (container, name) =>
      containerOf(container, name, { resources, storage }),
    ),
    resources,
    storage,
    assumes: declared.assumes.map(assumptionOf),
    ...(declared['charm-user'] && { user: declared['charm-user'] }),
  };
}

/** Juju keeps `juju` and `juju-*` for itself and for charms named after it. */
export function isReserved(charm: string, name: string): boolean {
  return /^juju(-|$)/.test(name) && !charm.startsWith('juju-');
}

function refuseOtherKinds({ subordinate, series, deployment, containers }: Declared): void {
  if (subordinate) throw fault('subordinate', 'subordinate charms run only on machines; use a Kubernetes charm');
  const isPodSpec = [series].flat().includes('kubernetes') && Object.keys(containers).length === 0;
  if (isPodSpec || deployment !== undefined) {
    throw fault(
      isPodSpec ? 'series' : 'deployment',
      'pod-spec charms are not supported; use a sidecar charm, which declares containers',
    );
  }
}

function endpointsOf(declared: Declared): Record<string, Endpoint> {
  const found = new Map<string, Endpoint>();
  for (const role of ['provides', 'requires', 'peers'] as const) {
    for (const [name, { interface: spoken, limit, scope }] of Object.entries(declared[role])) {
      const place = `${role}.${name}`;
      const other = found.get(name);
      if (other) throw fault(place, `the name is also used under ${other.role}; rename one`);
      if (isReserved(declared.name, name)) throw fault(place, 'names that start with juju are reserved; rename it');
      if (role !== 'requires' && isReserved(declared.name, spoken))
        throw fault(place, `the interface ${quote(spoken)} is reserved`);
      found.set(name, {
        role,
        interface: spoken,
        ...(limit && { limit }),
        ...(scope === 'container' && { containerScoped: true }),
      });
    }
  }
  return Object.fromEntries(found);
}

function resourceOf(resource: Declared['resources'][string], name: string): Resource {
  const { type, filename = name, 'upstream-source': upstreamSource } = resource;
  if (type === 'oci-image') return { type, ...(upstreamSource && { upstreamSource }) };
  if (/^\.{0,2}$|[/\0]/.test(filename))
    throw fault(`resources.${name}.filename`, 'must be a file name, with no folder');
  return { type, filename };
}

function storeOf(store: Declared['storage'][string], name: string): Store {
  const place = `storage.${name}`;
  if (store.type === 'block') throw fault(place, 'block storage is not supported on Kubernetes; use type: filesystem');
  if (Number.parseInt(store.multiple.range ?? '1', 10) > 1) {
    throw fault(
      `${place}.multiple`,
      'a unit gets one instance of each storage on Kubernetes, so the range must allow 1',
    );
  }
  if (store.location && posix.normalize(`${store.location}/`).startsWith(`${storageRoot}/`)) {
    throw fault(`${place}.location`, `must lie outside ${storageRoot}; leave it out to get a folder there`);
  }
  const size = store['minimum-size'];
  const minimumBytes = size === undefined ? 0 : bytesIn(size, `${place}.minimum-size`);
  const most = upperEnd(store.multiple.range ?? '1');
  return {
    // Where there could be several, Juju takes a given location for the folder that holds them.
    location: store.location && most === 1 ? store.location : posix.join(store.location ?? storageRoot, name, '0'),
    ...(most > 1 && { maxInstances: most }),
    ...(minimumBytes && { minimumBytes }),
    ...(store['read-only'] && { readOnly: true }),
  };
}

/** Of `m`, `m-n`, or the open `m-` and `m+`. */
const upperEnd = (range: string): number =>
  Math.min(Number(/\d+$/.exec(range)?.[0] ?? Infinity), Number.MAX_SAFE_INTEGER);

/** Juju's sizes are binary whichever way the unit is spelled, and in mebibytes when there is none. */
function bytesIn(size: string, place: string): number {
  const [, amount, unit = 'M'] = /^(\d+(?:\.\d+)?) ?(?:([MGTP])i?B?)?$/i.exec(size) ?? [];
  const bytes = Math.ceil(Number(amount) * 1024 ** 'MGTP'.indexOf(unit.toUpperCase())) * 1024 ** 2;
  if (!Number.isSafeInteger(bytes)) throw fault(place, 'must be a size such as 100M or 1G');
  return bytes;
}

function containerOf(
  { resource, mounts, uid, gid }: Declared['containers'][string],
  name: string,
  { resources, storage }: Pick<Charm, 'resources' | 'storage'>,
): WorkloadContainer {
  const place = `containers.${name}`;
  if (name === 'charm' || name === 'charm-init') throw fault(place, "the pod's own container has this name; rename it");
  const images = Object.keys(resources).filter((other) => resources[other]?.type === 'oci-image');
  if (!images.includes(resource)) {
    throw fault(
      `${place}.resource`,
      `the charm has no oci-image resource ${quote(resource)}; ${suggest(resource, images)}`,
    );
  }
  return {
    resource,
    mounts: mounts.map((mount) => {
      const store = Object.hasOwn(storage, mount.storage) ? storage[mount.storage] : undefined;
      if (store) return { storage: mount.storage, location: mount.location ?? store.location };
      throw fault(
        `${place}.mounts`,
        `the charm has no storage ${quote(mount.storage)}; ${suggest(mount.storage, Object.keys(storage))}`,
      );
    }),
    ...(uid !== undefined && { uid }),
    ...(gid !== undefined && { gid }),
  };
}

function assumptionOf(entry: unknown): Assumption {
  if (typeof entry === 'string' && featureExpression.test(entry.trim())) return entry.trim();
  if (isRecord(entry) && Object.keys(entry).length === 1) {
    if (Array.isArray(entry['any-of'])) return { anyOf: entry['any-of'].map(assumptionOf) };
    if (Array.isArray(entry['all-of'])) return { allOf: entry['all-of'].map(assumptionOf) };
  }
  const which = typeof entry === 'string' ? quote(entry) : 'each entry';
  throw fault(
    'assumes',
    `${which} must be FEATURE, FEATURE >= VERSION, FEATURE < VERSION, or a list under any-of or all-of`,
  );
}

function mapValues<A, B>(record: Record<string, A>, map: (value: A, name: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value, name)]));
}
