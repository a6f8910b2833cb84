/** YAML and JSON files as people save them, with the values that kubectl and Juju would read from them. */
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { type Document, isNode, LineCounter, parseAllDocuments, visit } from 'yaml';
import { messageOf } from '../../api/text.ts';
import { formatBytes } from '../../charm/limits.ts';
import { isRecord, pastingFault, scalarValue } from '../../charm/yaml.ts';
import type { Reading } from './reading.ts';

export const sizeLimit = 256 * 1024 ** 2;

export interface YamlDocument extends Reading {
  /** Its nodes know where in the file's text they are. */
  tree: Document.Parsed;
}

export interface YamlFile {
  path: string;
  text: string;
  encoding: Encoding;
  /** Empty documents are left out. */
  documents: YamlDocument[];
  /** `PATH:LINE` of the nearest node that exists on the way to a field. */
  locate(document: YamlDocument, field: (string | number)[]): string;
}

/** Windows PowerShell writes UTF-16 when it redirects. */
type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

export function decode(path: string, bytes: Buffer): { text: string; encoding: Encoding } {
  const encoding = ({ fffe: 'utf-16le', feff: 'utf-16be' } as const)[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  if (encoding === 'utf-8' && (!isUtf8(bytes) || bytes.includes(0))) {
    throw new Error(`${path} is not UTF-8 text: save it as UTF-8`);
  }
  return { text: new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes), encoding };
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text);
  return encoding === 'utf-16le' ? Buffer.from(text, 'utf16le') : Buffer.from(text, 'utf16le').swap16();
}

function plainData(tree: Document.Parsed, keepText: boolean): unknown {
  visit(tree, {
    Scalar(place, scalar) {
      if (place !== 'key') scalar.value = scalarValue(scalar, keepText);
    },
  });
  return tree.toJS({ maxAliasCount: 10_000 });
}

export function parseYamlFile(path: string, text: string, encoding: Encoding = 'utf-8'): YamlFile {
  const lineCounter = new LineCounter();
  const at = (offset = 0) => `${path}:${lineCounter.linePos(offset).line}`;
  const options = { schema: 'failsafe', merge: true, resolveKnownTags: false, prettyErrors: false, lineCounter };
  // kubectl reads a lone CR as a line break. Replacing it with LF keeps every offset the same.
  const trees = parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), { ...options, logLevel: 'silent' });
  const documents = trees.map((tree) => {
    const [error] = tree.errors;
    if (error) throw new Error(`${at(error.pos[0])}: invalid YAML: ${pastingFault(text) ?? error.message}`);
    try {
      return { tree, asTyped: plainData(tree, true), value: plainData(tree, false) };
    } catch (cause) {
      throw new Error(`${at(tree.contents?.range[0])}: invalid YAML: ${messageOf(cause)}`, { cause });
    }
  });
  const locate: YamlFile['locate'] = (document, field) => {
    const node = document.tree.getIn(field, true);
    return isNode(node) || field.length === 0
      ? at(isNode(node) ? node.range?.[0] : 0)
      : locate(document, field.slice(0, -1));
  };
  return { path, text, encoding, documents: documents.filter(({ value }) => value !== null), locate };
}

const reasons: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'you may not read it',
};

export const readBytes = (path: string): Promise<Buffer> =>
  (path === '-' ? buffer(process.stdin) : readFile(path)).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${path}: ${reasons[cause.code ?? ''] ?? cause.message}`, { cause });
  });

export function yamlFileOf(name: string, bytes: Buffer): YamlFile {
  if (bytes.length > sizeLimit) throw new Error(`${name} is over the limit of ${formatBytes(sizeLimit)}`);
  const { text, encoding } = decode(name, bytes);
  return parseYamlFile(name, text, encoding);
}

/** `-` is stdin. */
export const readYamlFile = async (path: string): Promise<YamlFile> =>
  yamlFileOf(path === '-' ? 'stdin' : path, await readBytes(path));

/** A file of `NAME: VALUE` lines. */
export async function readMapping(path: string): Promise<Reading> {
  const file = await readYamlFile(path);
  const [{ value = {}, asTyped = {} } = {}, another] = file.documents;
  if (isRecord(value) && !another) return { value, asTyped };
  throw new Error(`cannot read ${file.path}: it must hold one mapping of NAME: VALUE`);
}
