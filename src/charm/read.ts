import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { toJson } from '../api/json.ts';
import { parseActions } from './action-schemas.ts';
import { type Charm, CharmError, type Option } from './charm.ts';
import { coerce, typeNames } from './coerce.ts';
import { follow, hasHooks, missingHooks, missingMetadata } from './contents.ts';
import { charmLimits, formatBytes } from './limits.ts';
import { parseMetadata } from './metadata.ts';
import { excerpt } from './quote.ts';
import { conform, fields, named } from './shape.ts';
import { checkYamlSize, isRecord, parseYaml } from './yaml.ts';
import { contentOf, withZip } from './zip-reader.ts';

export const describingFiles = ['metadata.yaml', 'config.yaml', 'actions.yaml', 'manifest.yaml'];

/** Reads a packed charm, and checks all of it, so that a charm accepted here also unpacks in the pod. */
export async function readCharm(archivePath: string): Promise<Charm> {
  return withZip(archivePath, async ({ files, links }) => {
    const texts = new Map<string, string>(files.has('charmcraft.yaml') ? [['charmcraft.yaml', '']] : []);
    for (const name of describingFiles) {
      const entry = files.get(follow(links, name));
      if (!entry && links.has(name))
        throw new CharmError(`${name} is a link to something other than a file of the charm`);
      if (!entry) continue;
      checkYamlSize(name, entry.size);
      const content = await contentOf(entry);
      if (!isUtf8(content) || content.includes(0)) throw new CharmError(`${name} is not UTF-8 text; save it as UTF-8`);
      texts.set(name, content.toString());
    }
    const charm = parseCharm(texts);
    for (const entry of files.values()) {
      for await (const _ of entry.chunks()); // Reading an entry checks its size and checksum.
    }
    if (!hasHooks({ files, links })) throw missingHooks();
    return charm;
  });
}

export function parseCharm(files: ReadonlyMap<string, string>): Charm {
  const text = files.get('metadata.yaml');
  if (text === undefined) throw missingMetadata(files.has('charmcraft.yaml'));
  const metadata = parseMetadata(text);
  const charm = {
    ...metadata,
    options: parseOptions(files.get('config.yaml') ?? ''),
    actions: parseActions(files.get('actions.yaml') ?? '', metadata.name),
    bases: parseBases(files.get('manifest.yaml') ?? ''),
  };
  if (Buffer.byteLength(toJson(charm)) > charmLimits.model) {
    throw new CharmError(
      `the charm's endpoints, options and actions come to more than the limit of ${formatBytes(charmLimits.model)}, not counting descriptions`,
    );
  }
  return charm;
}

const configSchema = fields({
  options: named(
    z.string(),
    fields({
      type: z.enum(['string', 'int', 'float', 'boolean', 'secret']).default('string'),
      default: z.unknown().optional(),
    }),
  ),
});

function parseOptions(text: string): Charm['options'] {
  const file = 'config.yaml';
  const data = parseYaml(file, text);
  if (isRecord(data) && Object.keys(data).length > 0 && !('options' in data)) {
    throw new CharmError(`${file}: options: is required; put the options under that key`);
  }
  // A string's default is what was typed, even if it looks like something else: `1.10`, `no`, `0755`.
  const asTyped = conform(
    file,
    configSchema,
    parseYaml(file, text, () => true),
  ).options;
  const options = Object.entries(conform(file, configSchema, data).options).map(([name, option]): [string, Option] => {
    const { type } = option;
    const given = type === 'string' ? asTyped[name]?.default : option.default;
    if (given === undefined || (given === '' && type !== 'string' && type !== 'secret')) return [name, { type }];
    const value = coerce(type, given);
    if (value === undefined)
      throw new CharmError(`${file}: options.${excerpt(name)}.default: must be ${typeNames[type]}`);
    return [name, { type, default: value }];
  });
  return Object.fromEntries(options);
}

const word = z.string().regex(/^[\w./-]+$/, 'must be a single word');
const manifestSchema = fields({
  bases: z.array(fields({ name: word, channel: word, architectures: z.array(word).default([]) })).default([]),
});

function parseBases(text: string): Charm['bases'] {
  const { bases } = conform(
    'manifest.yaml',
    manifestSchema,
    parseYaml('manifest.yaml', text, () => true),
  );
  return bases.map(({ name, channel, architectures }) => ({ base: `${name}@${channel.split('/')[0]}`, architectures }));
}
