/**
 * YAML as Juju reads it, which is neither 1.1 nor 1.2: `yes` is true and `0755` is octal, but `12:30` and `2024-01-01`
 * are text, and a repeated key replaces the earlier one. The library parses; the values are worked out here, on a budget,
 * so that anchors cannot expand a small file without bound.
 */
import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { compact } from '../api/json.ts';
import { withoutBom } from '../api/text.ts';
import { CharmError } from './charm.ts';
import { charmLimits, formatBytes } from './limits.ts';
import { excerpt } from './quote.ts';

/** True for the places whose value is wanted as written, so that `20.10` or `no` is not taken for a number or a boolean. */
export type KeepText = (path: readonly string[]) => boolean;

const maxDepth = 64;
/** What a value counts for in the budget, beside its characters. */
const nodeCost = 20;

export function checkYamlSize(file: string, bytes: number): void {
  if (bytes > charmLimits.yaml)
    throw new CharmError(`${file} is larger than the limit of ${formatBytes(charmLimits.yaml)}`);
}

/** The file's first document as plain data; null if it is empty. */
export function parseYaml(file: string, text: string, keepText: KeepText = () => false): unknown {
  checkYamlSize(file, Buffer.byteLength(text));
  const lineCounter = new LineCounter();
  const fault = (offset: number, cause: string) =>
    new CharmError(`${file}: line ${lineCounter.linePos(offset).line}: ${cause}`);
  const document = parseDocument(withoutBom(text).replace(/\r\n?/g, '\n'), {
    schema: 'failsafe',
    resolveKnownTags: false,
    merge: false,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
    lineCounter,
  });
  const [error] = document.errors;
  if (error) throw fault(error.pos[0], `invalid YAML: ${pastingFault(text) ?? excerpt(error.message)}`);

  const anchors = new Map<string, Node>();
  const aliased = new Map<Node, Node | undefined>();
  const seen = new Set<Node>();
  let budget = 4 * charmLimits.yaml;

  function read(node: unknown, path: string[]): unknown {
    if (!isAlias(node) && !isScalar(node) && !isSeq(node) && !isMap(node)) return null;
    const offset = node.range?.[0] ?? 0;
    budget -= nodeCost + (isScalar(node) ? String(node.value).length : 0);
    if (budget < 0 || path.length > maxDepth)
      throw fault(offset, 'too large or too deeply nested once its anchors are expanded');
    if (!seen.has(node)) {
      // Anchors may be redefined, so an alias is bound when it is first met, which is in the file's order.
      seen.add(node);
      if (isAlias(node)) aliased.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    }
    if (isScalar(node)) return scalarValue(node, keepText(path));
    if (isSeq(node)) return node.items.map((item, index) => read(item, [...path, String(index)]));
    if (isMap(node)) return readMap(node, path);
    const target = aliased.get(node);
    if (!target) throw fault(offset, `*${excerpt(node.source)} refers to no anchor; quote it if it is text`);
    return read(target, path);
  }

  let merging = 0;
  function readMap(map: YAMLMap, path: string[]): object {
    const merged: object[] = [];
    const own: [string, unknown][] = [];
    for (const { key, value } of map.items) {
      const offset = (isScalar(key) ? key : map).range?.[0] ?? 0;
      if (!isScalar(key) || key.value === '__proto__')
        throw fault(offset, 'a key must be a plain name, other than __proto__');
      const name = String(key.value);
      budget -= name.length;
      if (name !== '<<') {
        own.push([name, read(value, [...path, name])]);
        continue;
      }
      if (++merging > maxDepth) throw fault(offset, 'too deeply nested once its anchors are expanded');
      for (const source of isSeq(value) ? value.items : [value]) {
        const fields = read(source, path);
        if (!isRecord(fields)) throw fault(offset, '<< can only merge mappings');
        merged.unshift(fields);
      }
      merging--;
    }
    return Object.fromEntries([...merged.flatMap((fields) => Object.entries(fields)), ...own]);
  }

  return read(document.contents, []);
}

/**
 * Names the damage that pasting from a web page does to a file. The parser's own error points nowhere near the cause.
 */
export function pastingFault(text: string): string | undefined {
  if (withoutBom(text).startsWith('```')) return 'the file starts with a Markdown fence; remove the ``` lines';
  return /[:-]\u00A0|^\u00A0/m.test(text)
    ? 'the file holds no-break spaces; replace them with ordinary ones'
    : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The path to each value, other than a mapping or a list, that matches. `path` is only lent to `matches`. */
export function* pathsWhere(
  value: unknown,
  matches: (leaf: unknown, path: readonly string[]) => boolean,
  path: string[] = [],
): Generator<string[], undefined> {
  if (typeof value !== 'object' || value === null) {
    if (matches(value, path)) yield [...path];
    return;
  }
  for (const [key, inner] of Object.entries(value)) {
    path.push(key);
    yield* pathsWhere(inner, matches, path);
    path.pop();
  }
}

export const valueAt = (value: unknown, path: readonly (string | number)[]): unknown =>
  path.reduce((outer, key) => (outer as Record<string, unknown> | null | undefined)?.[key], value);

export function scalarValue(node: Scalar, keepText: boolean): string | number | bigint | boolean | null {
  const text = node.source ?? '';
  const tag = node.tag?.replace('tag:yaml.org,2002:', '');
  if (tag === 'binary') return Buffer.from(text, 'base64').toString();
  const isTyped = tag === 'int' || tag === 'float' || tag === 'bool' || tag === 'null';
  if (!isTyped && (node.type !== 'PLAIN' || tag === 'str' || tag === '!')) return text;
  if (/^(~|null|Null|NULL|)$/.test(text)) return null;
  if (keepText) return text;
  if (/^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  if (/^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text)) return false;
  return numberIn(text) ?? text;
}

function numberIn(text: string): number | bigint | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  const digits = text
    .replaceAll('_', '')
    .replace(/^[-+]/, '')
    .replace(/^0(?=[0-7]+$)/, '0o');
  if (!/^\.?\d/.test(digits) || !Number.isFinite(Number(digits))) return undefined;
  const isNegative = text.startsWith('-');
  if (/^(\d+$|0[box])/i.test(digits)) return compact(isNegative ? -BigInt(digits) : BigInt(digits));
  return isNegative ? 0 - Number(digits) : Number(digits);
}
