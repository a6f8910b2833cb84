/**
 * Writes docs/reference from the kinds' schemas and the chart's values, and the table of reasons in
 * docs/troubleshooting.md. With --check, fails if any page is stale.
 */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isMap, type Node, parseDocument, type Scalar, type YAMLMap } from 'yaml';
import { z } from 'zod';
import { openApiSchema } from '../src/api/crd.ts';
import type { Kind } from '../src/api/fields.ts';
import { kinds } from '../src/api/kinds.ts';
import { apiVersion } from '../src/api/names.ts';
import { durationPattern, sizePattern } from '../src/api/quantities.ts';
import { reasons } from '../src/api/reasons.ts';
import { chartValues } from './chart/values.ts';
import { checkout } from './tools.ts';

interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  format?: string;
  pattern?: string;
  minimum?: number;
  maximum?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  items?: Schema;
  'x-kubernetes-validations'?: { message: string }[];
}

/** The pages that say how to use each kind. */
const guides: Record<string, string[]> = {
  Model: ['security', 'removal', 'readiness'],
  Application: ['charm-sources', 'pods', 'storage', 'secrets', 'security', 'upgrades', 'readiness', 'removal'],
  Relation: ['relations', 'removal', 'readiness'],
  Action: ['actions'],
  Unit: ['hook-order', 'troubleshooting'],
};

const code = (text: unknown): string => `\`${text}\``;
const prose = (text = ''): string => text.replaceAll('*', '\\*');
const bullets = (lines: string[]): string => lines.map((line) => `- ${line}`).join('\n');

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

function typeName(schema: Schema): string {
  const { type = 'any', pattern, minimum, maximum } = schema;
  if (schema.enum) return schema.enum.map(code).join(', ');
  if (schema.items) return `list of ${typeName(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeName(schema.additionalProperties)}`;
  if (schema.format === 'date-time') return 'time';
  if (pattern === durationPattern.source) return 'duration';
  if (pattern === sizePattern.source) return 'size';
  return minimum !== undefined && maximum !== undefined ? `${type}, ${minimum} to ${maximum}` : type;
}

interface Field {
  path: string;
  schema: Schema;
  required: boolean;
}

/** Every field beneath a schema, each before its own. What is as in Kubernetes is left to its reference. */
function fieldsOf(parent: Schema, path: string): Field[] {
  if (parent.items) return fieldsOf(parent.items, `${path}[]`);
  if (parent.additionalProperties) return fieldsOf(parent.additionalProperties, `${path}.NAME`);
  return Object.entries(parent.properties ?? {}).flatMap(([name, schema]) => {
    const field = { path: path ? `${path}.${name}` : name, schema, required: parent.required?.includes(name) ?? false };
    return schema.description?.startsWith('As in a ') ? [field] : [field, ...fieldsOf(schema, field.path)];
  });
}

function rulesOf(schema: Schema, path: string): string[] {
  const own = (schema['x-kubernetes-validations'] ?? []).map(({ message }) => `${code(path)}: ${message}.`);
  return schema.additionalProperties ? [...own, ...rulesOf(schema.additionalProperties, `${path}.NAME`)] : own;
}

function specSections(kind: Kind): string[] {
  if (!kind.spec) return [];
  const spec = openApiSchema(kind.spec) as Schema;
  const fields = fieldsOf(spec, '');
  const rows = fields.map(({ path, schema, required }) => [
    code(path),
    typeName(schema),
    required ? 'required' : schema.default === undefined ? '' : code(schema.default),
    prose(schema.description),
  ]);
  const rules = [
    ...(kind.name ? [`${code('metadata.name')}: ${kind.name.message}.`] : []),
    ...(kind.rules ?? []).map(({ fieldPath, message }) => `${code(fieldPath.slice(1))}: ${message}.`),
    ...rulesOf(spec, 'spec'),
    ...fields.flatMap(({ path, schema }) => rulesOf(schema, `spec.${path}`)),
  ];
  return [
    '## Spec',
    `${spec.description} A nested field is required only when its parent is given.`,
    table(['Field', 'Type', 'Default', 'Meaning'], rows),
    '## Checked at admission',
    bullets(rules),
  ];
}

function kindPage(kind: Kind): string[] {
  const status = fieldsOf(openApiSchema(kind.status) as Schema, '').filter(
    ({ path }) => !path.includes('conditions[]'),
  );
  const links = (guides[kind.kind] ?? []).map((page) => `[${page.replace('-', ' ')}](../${page}.md)`);
  return [
    `# ${kind.kind}`,
    kind.description,
    bullets([
      `${code(`apiVersion: ${apiVersion}`)}, ${kind.scope === 'Cluster' ? 'cluster-scoped' : 'namespaced'}.`,
      `List them with ${code(`kubectl get ${kind.shortNames[0]}`)}.`,
      `Guides: ${links.join(', ')}.`,
    ]),
    ...specSections(kind),
    '## Status',
    table(
      ['Field', 'Type', 'Meaning'],
      status.map(({ path, schema }) => [code(path), typeName(schema), prose(schema.description)]),
    ),
  ];
}

/** Defaults and meanings are those of values.yaml. The schema tells a section from a value that is a map. */
function valueRows(map: YAMLMap<Scalar<string>, Node>, parent: Schema, prefix: string): string[][] {
  return map.items.flatMap(({ key, value }, index) => {
    const schema = parent.properties?.[key.value] ?? {};
    // The parser gives a map the comment above its first key.
    const comment = key.commentBefore ?? (index === 0 ? map.commentBefore : undefined);
    const meaning = prose(comment?.replaceAll('\n', '').trim());
    const path = prefix + key.value;
    if (!schema.properties || !isMap<Scalar<string>, Node>(value)) {
      return [[code(path), code(JSON.stringify(value?.toJSON(), null, 1).replace(/\n */g, ' ')), meaning]];
    }
    return [...(meaning ? [[code(path), '', meaning]] : []), ...valueRows(value, schema, `${path}.`)];
  });
}

function chartPage(): string[] {
  const values = parseDocument(readFileSync(join(checkout, 'charts/hookline/values.yaml'), 'utf8')).contents;
  if (!isMap<Scalar<string>, Node>(values)) throw new Error('charts/hookline/values.yaml is not a map');
  return [
    '# Chart values',
    'What `charts/hookline` accepts; Helm refuses any other key. Guides: [operations](../operations.md),\n' +
      '[charm sources](../charm-sources.md#private-and-air-gapped-sites), [security](../security.md).',
    table(['Value', 'Default', 'Meaning'], valueRows(values, z.toJSONSchema(chartValues) as Schema, '')),
  ];
}

const pages = {
  ...Object.fromEntries(kinds.map((kind) => [kind.kind.toLowerCase(), kindPage(kind)])),
  chart: chartPage(),
};

/** The page is written by hand, but for the table between its two markers. */
function troubleshootingPage(): string {
  const advised = [...reasons].filter(([, { advice }]) => advice);
  const rows = [...Map.groupBy(advised, ([, { advice = '' }]) => advice)].map(([advice, alike]) => [
    alike.map(([reason]) => `\`${reason}\``).join(', '),
    advice,
  ]);
  const page = readFileSync(join(checkout, 'docs/troubleshooting.md'), 'utf8');
  const marked = /(?<=<!-- Generated .*-->\n)[\s\S]*(?=<!-- End of the generated table\. -->)/;
  if (!marked.test(page)) throw new Error('docs/troubleshooting.md has lost the markers around its table of reasons');
  return page.replace(marked, () => `\n${table(['Reason', 'Meaning, and what to do'], rows)}\n\n`);
}

const files = new Map([['docs/troubleshooting.md', troubleshootingPage()]]);
for (const [name, blocks] of Object.entries(pages)) {
  const text = `${['<!-- Generated by `npm run generate`. Do not edit. -->', ...blocks].join('\n\n')}\n`;
  files.set(`docs/reference/${name}.md`, text);
}

for (const [path, text] of files) {
  const file = join(checkout, path);
  if (!process.argv.includes('--check')) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${path} is stale: run \`npm run generate\``);
    process.exitCode = 1;
  }
}
