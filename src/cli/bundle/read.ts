/** Reads a Juju bundle, merges its overlays, and resolves the files that it refers to. */
import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { keepOnly, mapValues, own } from '../../api/records.ts';
import { isRecord, type KeepText, pathsWhere, valueAt } from '../../charm/yaml.ts';
import { withText } from '../manifests/reading.ts';
import { readBytes, readYamlFile, type YamlDocument, type YamlFile } from '../manifests/yaml-file.ts';

const text = z.string('must be text');
const map = <T extends z.ZodType>(value: T) => z.record(z.string(), value.nullable(), 'must be a mapping').nullish();
const whole = z.int('must be a whole number').nonnegative().nullish();

const application = z.looseObject({
  charm: text.nullish(),
  channel: text.nullish(),
  revision: z.int('must be a whole number').nullish(),
  base: text.nullish(),
  series: text.nullish(),
  scale: whole,
  num_units: whole,
  trust: z.boolean('must be true or false').nullish(),
  expose: z.boolean('must be true or false').nullish(),
  'exposed-endpoints': map(
    z.looseObject({ 'expose-to-cidrs': z.array(text).nullish(), 'expose-to-spaces': z.array(text).nullish() }),
  ),
  options: map(z.unknown()),
  /**
   * Not a field of Juju's: `options` with each value as typed. Only the charm can say whether `1.10` is text, so both
   * readings are merged through the overlays.
   */
  optionsAsTyped: map(z.unknown()),
  resources: map(z.union([z.int(), z.string()], 'must be a revision or an image')),
  storage: map(text),
  constraints: text.nullish(),
  placement: text.nullish(),
  to: z.array(text).nullish(),
  offers: map(z.looseObject({ endpoints: z.array(z.string()).nullish() })),
});

const part = z.looseObject(
  {
    'default-base': text.nullish(),
    series: text.nullish(),
    applications: map(application),
    saas: map(z.looseObject({ url: z.string().nullish() })),
    relations: z.array(z.tuple([z.string(), z.string()], 'must be a pair of endpoints')).nullish(),
  },
  'a bundle must be a mapping with `applications`',
);

export type BundleApplication = z.infer<typeof application>;
export type Bundle = z.infer<typeof part>;

export const isLocalCharm = (charm: string): boolean => /^[./]|\.charm$/.test(charm);

const textFields = {
  bundle: ['name', 'series', 'default-base', 'relations'],
  application: ['charm', 'channel', 'base', 'series', 'storage', 'constraints', 'placement', 'to', 'offers'],
};

/** Juju reads `channel: 1.10` as it was typed. */
const wantsText: KeepText = ([top = '', , field = '']) =>
  top === 'applications' || top === 'services'
    ? textFields.application.includes(field)
    : textFields.bundle.includes(top);

async function included(value: unknown, folder: string): Promise<unknown> {
  const [, form, path] = (typeof value === 'string' && /^include-(file|base64):\/\/(.+)$/s.exec(value)) || [];
  if (!path) return value;
  const bytes = await readBytes(resolve(folder, path));
  if (form === 'base64') return bytes.toString('base64');
  if (isUtf8(bytes)) return bytes.toString();
  throw new Error(`${path} is not UTF-8 text: use include-base64://`);
}

/** Paths are relative to the file that they are written in, so they are resolved before any merge. */
async function readPart(file: YamlFile, document: YamlDocument): Promise<Bundle> {
  const value = withText(document, wantsText);
  const legacy = isRecord(value) && 'services' in value && !('applications' in value);
  const parsed = part.safeParse(legacy ? { ...value, applications: value.services, services: undefined } : value);
  if (!parsed.success) {
    const [{ path = [], message = '' } = {}] = parsed.error.issues;
    throw new Error([file.locate(document, path as string[]), path.join('.'), message].filter(Boolean).join(': '));
  }
  const folder = dirname(file.path);
  for (const [name, app] of Object.entries(parsed.data.applications ?? {})) {
    if (!app) continue;
    if (app.charm && isLocalCharm(app.charm)) app.charm = resolve(folder, app.charm);
    for (const [resource, one] of Object.entries(app.resources ?? {})) {
      if (app.resources && typeof one === 'string' && one.startsWith('.'))
        app.resources[resource] = resolve(folder, one);
    }
    if (typeof app.scale === 'number' && typeof app.num_units === 'number') {
      throw new Error(
        `${file.locate(document, ['applications', name])}: ${name} has both scale and num_units: keep one`,
      );
    }
    if ('num_units' in app) app.scale ??= app.num_units;
    const options = Object.entries(app.options ?? {}).map(async ([key, one]) => [key, await included(one, folder)]);
    if (!app.options) continue;
    app.options = Object.fromEntries(await Promise.all(options));
    const typed = valueAt(document.asTyped, [legacy ? 'services' : 'applications', name, 'options']);
    app.optionsAsTyped = mapValues(app.options ?? {}, (one, key) =>
      typeof one === 'string' ? one : valueAt(typed, [key]),
    );
  }
  return parsed.data;
}

/** Maps merge by key, an empty value clears, and anything else replaces. */
function merged(base: unknown, overlay: unknown): unknown {
  if (!isRecord(base) || !isRecord(overlay) || Object.keys(overlay).length === 0) return overlay;
  const fields = Object.entries(overlay).map(([key, value]) => [key, merged(own(base, key), value)]);
  return { ...base, ...Object.fromEntries(fields) };
}

const isEmpty = (body: object | null): boolean => Object.keys(body ?? {}).length === 0;

function withOverlay(base: Bundle, overlay: Bundle): Bundle {
  const removed = Object.keys(keepOnly<object | null>({ ...overlay.applications, ...overlay.saas }, isEmpty));
  const section = (name: 'applications' | 'saas') =>
    keepOnly(
      (isEmpty(overlay[name] ?? null) ? (base[name] ?? {}) : merged(base[name], overlay[name])) as Record<
        string,
        never
      >,
      (_, key) => !removed.includes(key),
    );
  const relations = [...(base.relations ?? []), ...(overlay.relations ?? [])];
  return {
    ...base,
    ...overlay,
    applications: section('applications'),
    saas: section('saas'),
    relations: relations.filter((ends) => !ends.some((end) => removed.includes(end.split(':')[0] ?? ''))),
  };
}

/** Throws if a charm, a resource or an option is a file on this machine. */
function checkSelfContained({ documents }: YamlFile): void {
  const isLocal = (value: unknown, [, , field]: readonly string[]) => {
    const text = String(value);
    if (field === 'options') return /^include-(file|base64):/.test(text);
    return field === 'resources' ? /^[./~]/.test(text) || existsSync(text) : field === 'charm' && isLocalCharm(text);
  };
  const [path] = documents.flatMap(({ value }) => [...pathsWhere(value, isLocal)]);
  if (path) throw new Error(`a published bundle may not name a file on this machine, as its ${path.join('.')} does`);
}

/** Further documents in a file are overlays too. */
export async function readBundle(path: string, overlays: string[], { published = false } = {}): Promise<Bundle> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const files = await Promise.all([isFolder ? join(path, 'bundle.yaml') : path, ...overlays].map(readYamlFile));
  if (published && files[0]) checkSelfContained(files[0]);
  const [base, ...rest] = await Promise.all(files.flatMap((file) => file.documents.map((one) => readPart(file, one))));
  if (isEmpty(base?.applications ?? null) || !base || files[0]?.documents.length === 0) {
    throw new Error(`${files[0]?.path} is no Juju bundle: it has no applications`);
  }
  return rest.reduce(withOverlay, base);
}
