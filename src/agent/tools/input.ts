/** How settings reach a tool: as `KEY=VALUE` words, or as a YAML or JSON map in a file or on stdin. */
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { limits } from '../../protocol/limits.ts';
import { fileError } from './file-error.ts';
import { type Arguments, quote, UsageError } from './flags.ts';
import type { Invocation } from './tool.ts';

export function splitPair(word: string): [key: string, value: string] {
  const at = word.indexOf('=');
  if (at < 1) throw new UsageError(`expected "key=value", got ${quote(word)}`);
  return [word.slice(0, at), word.slice(at + 1)];
}

/** Pairs in which no key may come twice. */
export function uniquePairs(words: string[]): Map<string, string> {
  const pairs = new Map<string, string>();
  for (const [key, value] of words.map(splitPair)) {
    if (pairs.has(key)) throw new UsageError(`key ${quote(key)} specified more than once`);
    pairs.set(key, value);
  }
  return pairs;
}

/** The map in `--file`, with the positional pairs over it. */
export async function readSettings(args: Arguments, call: Invocation): Promise<Map<string, string>> {
  const pairs = uniquePairs(args.positional);
  const file = args.string('file');
  return new Map([...(file ? await readMapFile(file, call) : []), ...pairs]);
}

export async function readMapFile(path: string, call: Invocation): Promise<[string, string][]> {
  const text = new TextDecoder().decode(await readInput(path, call));
  return stringsInJson(text) ?? (await stringsInYaml(text));
}

export async function readInput(path: string, call: Invocation): Promise<Buffer> {
  if (path === '-' || path === '/dev/stdin') return call.readStdin();
  const file = resolve(call.cwd, path);
  try {
    const stats = statSync(file);
    // The agent opens it, not the caller, so a pipe or a device would be the wrong one or never end.
    if (!stats.isFile()) throw new Error('it is not a regular file; use - to read stdin');
    if (stats.size > limits.request) throw new Error(`it is over the limit of ${limits.request} bytes`);
    return readFileSync(file);
  } catch (error) {
    throw fileError(file, error);
  }
}

function stringsInJson(text: string): [string, string][] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  try {
    const entries = Object.entries<string>(JSON.parse(text));
    return entries.every(([, value]) => typeof value === 'string') ? entries : undefined;
  } catch {
    return undefined;
  }
}

/** As in Juju, a number or a boolean is taken as it was written, and null is the empty string. */
async function stringsInYaml(text: string): Promise<[string, string][]> {
  const { isAlias, isMap, isScalar, parseDocument } = await import('yaml');
  const document = parseDocument(text, { uniqueKeys: false, prettyErrors: false });
  const [problem] = document.errors;
  if (problem) throw new Error(`cannot parse the settings as YAML: ${problem.message}`);
  const textOf = (node: unknown): string | undefined => {
    const target = isAlias(node) ? node.resolve(document) : node;
    if (target === null) return '';
    if (!isScalar(target)) return undefined;
    return target.value === null ? '' : target.source;
  };
  const { contents } = document;
  if (textOf(contents) === '') return [];
  if (!isMap(contents)) throw new Error('cannot parse the settings: expected a YAML map of strings');
  return contents.items.map((item) => {
    const [key, value] = [textOf(item.key), textOf(item.value)];
    if (key !== undefined && value !== undefined) return [key, value];
    throw new Error(`cannot parse the settings: the value of ${quote(key ?? '?')} is not a string`);
  });
}
