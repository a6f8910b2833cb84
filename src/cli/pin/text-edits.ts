/** Sets fields in a YAML or JSON file by splicing its text, so that every other byte stays as its author left it. */
import { type Document, isAlias, isMap, isScalar, isSeq, type Node, type YAMLMap } from 'yaml';
import { sameJson } from '../../api/digest.ts';
import { toYaml } from '../../api/yaml.ts';
import { isRecord, valueAt } from '../../charm/yaml.ts';
import type { FieldPath } from '../manifests/manifests.ts';
import { parseYamlFile, type YamlDocument, type YamlFile } from '../manifests/yaml-file.ts';

export interface Setting {
  document: YamlDocument;
  path: FieldPath;
  value: string | number;
}

/** Follows aliases and merge keys. */
function childOf(tree: Document, parent: unknown, key: string | number): Node | undefined {
  const resolve = (node: unknown) => (isAlias(node) ? node.resolve(tree) : (node as Node | undefined));
  const node = resolve(parent);
  if (isSeq(node)) return resolve(node.items[Number(key)]);
  if (!isMap(node)) return undefined;
  const named = (name: unknown) => node.items.find((pair) => isScalar(pair.key) && pair.key.source === name)?.value;
  const merged = resolve(named('<<'));
  const sources = isSeq(merged) ? merged.items : merged ? [merged] : [];
  return resolve(named(key)) ?? sources.map((source) => childOf(tree, source, key)).find(Boolean);
}

function setIn(target: unknown, [key, ...rest]: FieldPath, value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(target)) return target.with(Number(key), setIn(target[Number(key)], rest, value));
  const fields = isRecord(target) ? target : {};
  return { ...fields, [key]: setIn(fields[key], rest, value) };
}

interface Splice {
  start: number;
  end: number;
  text: string;
}

/** JSON is flow YAML too, so a JSON file stays JSON. */
const flowText = (value: unknown, isJson: boolean): string =>
  isRecord(value)
    ? `{${Object.entries(value)
        .map(
          ([key, inner]) =>
            `${isJson || !/^[a-z][\w-]{3,}$/.test(key) ? JSON.stringify(key) : key}: ${flowText(inner, isJson)}`,
        )
        .join(', ')}}`
    : JSON.stringify(value);

function replacing(text: string, node: Node, value: unknown): Splice {
  const [start, end] = node.range ?? [0, 0];
  const old = text.slice(start, end);
  const isBare = isScalar(node) && node.type === 'PLAIN' && !isRecord(value);
  const written = isBare
    ? String(value)
    : old.startsWith("'") && typeof value === 'string'
      ? `'${value}'`
      : flowText(value, false);
  return { start, end: start + old.trimEnd().length, text: old === '' ? ` ${written}` : written };
}

function adding(text: string, map: YAMLMap, fields: unknown): Splice {
  const [first, last] = [map.items[0]?.key as Node | undefined, map.items.at(-1)];
  const start = first?.range?.[0] ?? 0;
  const end = ((last?.value ?? last?.key) as Node | undefined)?.range?.[1] ?? (map.range?.[0] ?? 0) + 1;
  const lineBreak = /\r\n|\n|\r/.exec(text)?.[0] ?? '\n';
  const before = /[^\r\n\uFEFF]*$/.exec(text.slice(Math.max(0, start - 1000), start))?.[0] ?? '';
  const newLine = `${lineBreak}${before.replace(/\S/g, ' ')}`;
  if (map.flow) {
    const separator = !last ? '' : before.trim() === '' ? `,${newLine}` : ', ';
    return { start: end, end, text: `${separator}${flowText(fields, !last || text[start] === '"').slice(1, -1)}` };
  }
  // After the last line of the last field, and after the comment on that line.
  const content = text.slice(0, end).replace(/(\r\n|\n|\r)$/, '').length;
  const at = content + (/^[^\r\n]*/.exec(text.slice(content))?.[0].length ?? 0);
  const lines = toYaml(fields).trimEnd().split('\n');
  return { start: at, end: at, text: lines.map((line) => newLine + line).join('') };
}

function spliceFor(file: YamlFile, tree: Document, path: FieldPath, value: unknown): Splice {
  let node = tree.contents as Node;
  for (const [depth, key] of path.entries()) {
    const child = childOf(tree, node, key);
    if (child) node = child;
    else if (isMap(node)) return adding(file.text, node, setIn({}, path.slice(depth), value));
    else return replacing(file.text, node, setIn({}, path.slice(depth), value));
  }
  return replacing(file.text, node, value);
}

/** The file's new text. Throws unless it parses to the old values with exactly these settings. */
export function withSettings(original: YamlFile, settings: Setting[]): string {
  const expected = original.documents.map(({ value }) => value);
  let file = original;
  for (const { document, path, value } of settings) {
    const index = original.documents.indexOf(document);
    const current = file.documents[index];
    expected[index] = setIn(expected[index], path, value);
    // An earlier edit may have set this field already, through a YAML anchor.
    if (!current || valueAt(current.value, path) === value) continue;
    const { start, end, text } = spliceFor(file, current.tree, path, value);
    file = parseYamlFile(file.path, file.text.slice(0, start) + text + file.text.slice(end));
  }
  const wrong = original.documents.find((_, index) => !sameJson(file.documents[index]?.value, expected[index]));
  if (!wrong) return file.text;
  throw new Error(
    `${original.locate(wrong, [])}: cannot pin this without changing what shares its anchors: write those values out`,
  );
}
