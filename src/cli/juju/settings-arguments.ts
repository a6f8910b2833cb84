/** `KEY=VALUE` words and YAML files, as `config`, `model-config` and `--config` take them. */
import { isRecord } from '../../charm/yaml.ts';
import { partOf, type Reading } from '../manifests/reading.ts';
import { readBytes, readMapping } from '../manifests/yaml-file.ts';
import { UsageError } from './flags.ts';

export const isAssignment = (word: string): boolean => word.includes('=');

/** As in Juju, the last of a key counts. */
export function pairsIn(words: string[] = []): Record<string, string> {
  const pairs = words.map((word) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (key === undefined) throw new UsageError(`expected "key=value", got ${JSON.stringify(word)}`);
    return [key, value];
  });
  return Object.fromEntries(pairs);
}

/** For a charm's options, where `KEY=@PATH` stands for the text of a file. */
export async function optionsIn(words: string[]): Promise<Record<string, string>> {
  const read = async ([key, value]: [string, string]) => [
    key,
    /^@./.test(value) ? (await readBytes(value.slice(1))).toString() : value,
  ];
  return Object.fromEntries(await Promise.all(Object.entries(pairsIn(words)).map(read)));
}

/** Juju's files put the options under the application's name. */
export async function optionsFile(path: string, application: string): Promise<Reading> {
  const mapping = await readMapping(path);
  const nested = partOf(mapping, [application]);
  return isRecord(nested.value) ? nested : mapping;
}

/** The files among `words`, with the assignments over them. Each value is the text that was typed. */
export async function modelSettingsIn(words: string[] = []): Promise<Record<string, string>> {
  const files = await Promise.all(words.filter((word) => !isAssignment(word)).map(readMapping));
  const entries = files.flatMap(({ asTyped }) => Object.entries(asTyped as object));
  const texts = entries.map(([key, value]) => {
    if (typeof value === 'object' && value !== null)
      throw new Error(`cannot set ${key}: its value must be a single one`);
    return [key, value ?? ''];
  });
  return { ...Object.fromEntries(texts), ...pairsIn(words.filter(isAssignment)) };
}

export function checkNotBoth(values: object, reset: string[]): void {
  const both = reset.find((key) => Object.hasOwn(values, key));
  if (both) throw new UsageError(`cannot set and reset key ${JSON.stringify(both)} simultaneously`);
}
