/** The objects in the files, folders and streams that `-f` names, as `kubectl apply` would find them. */
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { group } from '../../api/names.ts';
import { isRecord } from '../../charm/yaml.ts';
import { withoutNulls } from './merge-patch.ts';
import { faultsIn, type Manifest } from './schemas.ts';
import { readYamlFile, type YamlDocument, type YamlFile } from './yaml-file.ts';

export type FieldPath = (string | number)[];

export interface Entry {
  object: Manifest;
  file: YamlFile;
  document: YamlDocument;
  /** Where in its document it is: at the top, or in a List. */
  path: FieldPath;
}

export interface Problem {
  severity: 'error' | 'warning';
  /** `FILE:LINE`. */
  at: string;
  subject: string;
  message: string;
}

export const isOurs = ({ apiVersion = '' }: Manifest): boolean => apiVersion.split('/')[0] === group;

export function problemAt(entry: Entry, field: FieldPath, message: string, severity: Problem['severity'] = 'error') {
  const { object, file, document, path } = entry;
  const subject = `${object.kind?.toLowerCase()}/${object.metadata.name}`;
  return { severity, at: file.locate(document, [...path, ...field]), subject, message } satisfies Problem;
}

export const problemLine = ({ at, severity, subject, message }: Problem): string =>
  `${at}: ${severity}: ${subject}: ${message}`;

function entriesIn(file: YamlFile): Entry[] {
  function unfold(document: YamlDocument, value: unknown, path: FieldPath): Entry[] {
    const refuse = (why: string) => new Error(`${file.locate(document, path)}: ${why}`);
    if (!isRecord(value))
      throw refuse('this is not a Kubernetes object; a list of them needs `kind: List` and `items`');
    const { apiVersion, kind, items, metadata } = value;
    if (typeof kind !== 'string' || typeof apiVersion !== 'string') {
      const isBundle = 'applications' in value;
      throw refuse(
        isBundle
          ? 'this is a Juju bundle: convert it with `hookline import-bundle`'
          : 'an object needs apiVersion and kind',
      );
    }
    if (kind.endsWith('List') && (Array.isArray(items) || items === null)) {
      return (items ?? []).flatMap((item: unknown, index) => unfold(document, item, [...path, 'items', index]));
    }
    const object = withoutNulls(value) as unknown as Manifest;
    if (isRecord(metadata) && typeof metadata.name === 'string' && typeof (metadata.namespace ?? '') === 'string') {
      return [{ object, file, document, path }];
    }
    if (!isOurs(object)) return [];
    throw refuse(`this ${kind} needs a metadata.name, and that and its namespace must be text; quote them`);
  }
  return file.documents.flatMap((document) => unfold(document, document.value, []));
}

async function filesAt(path: string): Promise<string[]> {
  if (path === '-' || !(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name)).sort();
  if (names.length === 0) throw new Error(`${path} holds no .yaml, .yml or .json file`);
  return names.map((name) => join(path, name));
}

export async function readManifests(paths: string[]): Promise<Entry[]> {
  const files = new Set((await Promise.all(paths.map(filesAt))).flat());
  const entries = (await Promise.all([...files].map(readYamlFile))).flatMap(entriesIn);
  if (entries.length === 0) throw new Error(`found no object in ${paths.join(', ')}`);
  return entries;
}

/** Sets `namespace` on the objects that have none, as `kubectl apply` does. */
export const inNamespace = (entries: Entry[], namespace: string): Entry[] =>
  entries.map((entry) => {
    const { kind, metadata } = entry.object;
    const own = kind === 'Model' ? undefined : metadata.namespace || namespace;
    return { ...entry, object: { ...entry.object, metadata: { ...metadata, namespace: own } } };
  });

/** What the API server would refuse, and objects that would overwrite each other. */
export function schemaProblems(entries: Entry[]): Map<Entry, Problem[]> {
  const seen = new Map<string, Entry>();
  const problems = new Map<Entry, Problem[]>();
  for (const entry of entries.filter(({ object }) => isOurs(object))) {
    const { kind, metadata } = entry.object;
    const key = `${kind} ${metadata.namespace} ${metadata.name}`;
    const twin = seen.get(key);
    const found = faultsIn(entry.object).map(({ path, message }) => problemAt(entry, path, message));
    if (twin) found.push(problemAt(entry, [], `it is also at ${twin.file.locate(twin.document, twin.path)}: keep one`));
    else seen.set(key, entry);
    if (found.length > 0) problems.set(entry, found);
  }
  return problems;
}
