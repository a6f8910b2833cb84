/**
 * The parts of `juju dump-model` that an adoption needs. The schema drops all else, and so the cluster's token. No error
 * quotes the file or has a cause, since a parser's message may hold any piece of it.
 */
import { z } from 'zod';
import { messageOf } from '../../../api/text.ts';
import { isRecord, valueAt } from '../../../charm/yaml.ts';
import { parseYamlFile, type YamlFile } from '../../manifests/yaml-file.ts';

/** The formats of Juju 3.6. The second adds only keys that an adoption does not read. */
const knownVersions = ['11', '12'];

// Scalars are read as text, so that a databag's "1e3" or "no" stays what it is.
const count = z.string().regex(/^\d+$/).transform(Number);
const flag = z.stringbool().default(false);
const time = z.string().transform(Date.parse).pipe(z.number());
const text = z.string().default('');
const mapOf = <T extends z.ZodType>(value: T) => z.record(z.string(), value).default({});
const listOf = <T extends z.ZodType>(item: T) => z.array(item).default([]);
const strings = mapOf(z.string());

/** Juju wraps each collection in a map with its version. */
const wrapped = <T extends z.ZodType>(key: string, inner: T) => z.preprocess((outer) => valueAt(outer, [key]), inner);

/** An agent keeps its own state as YAML within the YAML. */
const embedded = <T extends z.ZodType>(inner: T) =>
  z.preprocess((yaml) => {
    try {
      return parseYamlFile('', String(yaml ?? '')).documents[0]?.asTyped ?? {};
    } catch {
      return undefined;
    }
  }, inner);

const statusEntry = z.object({ value: z.string(), message: text, updated: time });

const unit = z.object({
  name: z.string(),
  'agent-status': wrapped('status', statusEntry),
  /** The newest first. */
  'agent-status-history': wrapped('history', listOf(z.object({ value: z.string() }))),
  'workload-status': wrapped('status', statusEntry),
  'workload-version': z.string().optional(),
  'charm-state': strings,
  'uniter-state': embedded(
    z.object({
      leader: flag,
      installed: flag,
      started: flag,
      'status-set': flag,
      op: text,
      hook: z.object({ kind: z.string(), 'relation-id': count.default(0) }).optional(),
    }),
  ),
  'relation-state': mapOf(
    embedded(z.object({ members: strings, 'application-members': strings, 'changed-pending': text })),
  ),
  'storage-state': embedded(z.record(z.string(), flag)),
});

const resource = z.object({
  name: z.string().regex(/^[\w-]+$/),
  'application-revision': z.object({
    type: z.string(),
    origin: z.string(),
    revision: z.string(),
    path: text,
    /** Its SHA-384. Empty if none was ever attached. */
    fingerprint: text,
  }),
});

const portRange = z.object({ 'from-port': count, protocol: z.string() });

const application = z.object({
  name: z.string(),
  'charm-url': z.string().regex(/^(ch|local):.+-\d+$/),
  'charm-origin': z.object({ channel: text, platform: z.string() }),
  'desired-scale': count.default(0),
  exposed: flag,
  settings: mapOf(z.string().nullable()),
  'application-config': z.object({ trust: flag }).default({ trust: false }),
  'leadership-settings': strings,
  status: wrapped('status', statusEntry),
  /** By unit, and then by endpoint, where the empty name stands for all. */
  'opened-port-ranges': wrapped('machine-port-ranges', mapOf(wrapped('unit-port-ranges', mapOf(listOf(portRange))))),
  offers: wrapped('offers', listOf(z.object({ 'offer-name': z.string() }))),
  resources: wrapped('resources', listOf(resource)),
  units: wrapped('units', z.array(unit)),
});

const endpoint = z.object({
  'application-name': z.string(),
  name: z.string(),
  interface: z.string(),
  'application-settings': strings,
  /** The units that have entered the relation. */
  'unit-settings': mapOf(strings),
});

const relation = z.object({ id: count, key: z.string(), endpoints: wrapped('endpoints', z.array(endpoint).min(1)) });

const secretRevision = z.object({
  number: count,
  'create-time': time,
  'expire-time': time.optional(),
  obsolete: flag,
  'pending-delete': flag,
  /** In base64, if the controller's own database holds it. */
  content: z.record(z.string(), z.string()).optional(),
  'value-ref': z.object({ 'backend-id': z.string(), 'revision-id': z.string() }).optional(),
});

const secret = z.object({
  id: z.string().regex(/^[0-9a-v]{20}$/),
  /** A tag, such as `unit-db-0`, `application-db` or `model-UUID`. */
  owner: z.string(),
  label: text,
  description: text,
  'rotate-policy': text,
  'next-rotate-time': time.optional(),
  'auto-prune': flag,
  'create-time': time,
  'update-time': time,
  revisions: listOf(secretRevision).transform((all) => all.filter((one) => !one['pending-delete'])),
  /** By the tag of whoever has access. */
  acl: mapOf(z.object({ role: z.string(), scope: z.string() })),
  consumers: listOf(z.object({ consumer: z.string(), label: text, 'current-revision': count })),
});

/** Only whether it is set, since a proxy's URL may hold a login. */
const isSet = text.transform(Boolean);

const dumpSchema = z.object({
  /** What `juju disable-command` has set, each with its message. */
  blocks: strings,
  config: z.object({
    name: z.string(),
    uuid: z.guid(),
    'agent-version': z.string(),
    'automatically-retry-hooks': z.stringbool().default(true),
    'update-status-hook-interval': z.string().default('5m'),
    'http-proxy': isSet,
    'https-proxy': isSet,
    'juju-http-proxy': isSet,
    'juju-https-proxy': isSet,
  }),
  /** Of the credential, only what names its ServiceAccount. */
  'cloud-credential': wrapped('attributes', z.object({ 'rbac-id': z.string().optional() }).default({})),
  actions: wrapped('actions', listOf(z.object({ id: z.string(), name: z.string(), status: z.string() }))),
  applications: wrapped('applications', z.array(application)),
  relations: wrapped('relations', z.array(relation)),
  'remote-applications': wrapped('remote-applications', z.array(z.object({ name: z.string() }))),
  secrets: wrapped('secrets', z.array(secret)),
  sequences: z.object({ relation: count.default(0) }),
  storages: wrapped(
    'storages',
    z.array(z.object({ id: z.string().regex(/\/\d{1,6}$/), name: z.string(), attachments: listOf(z.string()) })),
  ),
  filesystems: wrapped('filesystems', z.array(z.object({ 'volume-id': z.string().optional() }))),
  volumes: wrapped('volumes', z.array(z.object({ id: z.string(), 'volume-id': z.string().optional() }))),
});

export type Dump = z.infer<typeof dumpSchema>;
export type DumpedApplication = z.infer<typeof application>;
export type DumpedUnit = z.infer<typeof unit>;
export type DumpedResource = z.infer<typeof resource>;
export type DumpedRelation = z.infer<typeof relation>;
export type DumpedSecret = z.infer<typeof secret>;
export type DumpedRevision = z.infer<typeof secretRevision>;

export const dumpCommand = (model: string): string =>
  `JUJU_DEV_FEATURE_FLAGS=developer-mode juju dump-model -m ${model}`;

const notWhole = (path: string, why: string): Error =>
  new Error(`${path} is not a whole dump, as ${why}: write it again with \`${dumpCommand('MODEL')}\``);

/** The error to show in place of one from reading the file. Of a YAML error, only the place is kept. */
export function withoutExcerpt(error: unknown): Error {
  const [, path, line] = /^(.*?):(\d+): invalid YAML/s.exec(messageOf(error)) ?? [];
  return path ? notWhole(path, `line ${line} is not valid YAML`) : new Error(messageOf(error));
}

export function dumpIn(file: YamlFile): Dump {
  const { path, documents } = file;
  const [document, another] = documents;
  const top = document?.asTyped;
  if (!document || another || !isRecord(top)) throw notWhole(path, 'it is not one YAML mapping');
  // The keys are sorted, so these are among the last.
  if (!('type' in top && 'version' in top)) throw notWhole(path, 'it ends before its type and version');
  if (top.type !== 'caas') throw new Error(`${path} is of a machine model, and only Kubernetes models can be adopted`);
  if (!knownVersions.includes(String(top.version))) {
    const version = /^\d{1,4}$/.test(String(top.version)) ? `version ${top.version}` : 'an unknown version';
    throw new Error(
      `${path} is a dump of ${version}, and only Juju 3.6's versions ${knownVersions.join(' and ')} can be adopted`,
    );
  }
  const { data, error } = dumpSchema.safeParse(top);
  if (!data) {
    const field = error.issues[0]?.path ?? [];
    throw notWhole(path, `${field.join('.')} is missing or is not what Juju writes`);
  }
  const isListed = (id: string | undefined) => !id || data.volumes.some((one) => one.id === id && one['volume-id']);
  if (!data.filesystems.every((one) => isListed(one['volume-id']))) throw notWhole(path, 'it ends among its volumes');
  return data;
}
