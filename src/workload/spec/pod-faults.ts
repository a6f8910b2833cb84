/**
 * Finds what the API server would refuse in `spec.pod`'s variables and volumes. Older servers check these only when a pod
 * is created, which in a rollout is after its predecessor has been deleted.
 */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Mount, PodVolume, Variable } from '../../api/pod-parts.ts';
import { qualifiedName } from './annotations.ts';

type Pod = NonNullable<ApplicationSpec['pod']>;
type Downward = Pick<NonNullable<Variable['valueFrom']>, 'fieldRef' | 'resourceFieldRef'>;
type Faults = Generator<string>;

const names = ['metadata.name', 'metadata.namespace', 'metadata.uid'];
const fieldPaths = {
  variable: [
    ...names,
    ...['spec.nodeName', 'spec.serviceAccountName', 'status.hostIP', 'status.hostIPs', 'status.podIP', 'status.podIPs'],
  ],
  file: [...names, 'metadata.labels', 'metadata.annotations'],
};

function* repeats(field: string, values: string[]): Faults {
  const twice = values.find((value, index) => values.indexOf(value) !== index);
  if (twice !== undefined) yield `${field} has ${twice} twice: keep one`;
}

function* oneSource(field: string, sources: object): Faults {
  const given = Object.entries(sources).flatMap(([name, source]) => (source === undefined ? [] : name));
  if (given.length !== 1) yield `${field} needs exactly one source, and has ${given.join(' and ') || 'none'}`;
}

const staysInside = (path: string): boolean => !path.startsWith('/') && !path.split('/').includes('..');

function isFieldPath(path: string, place: keyof typeof fieldPaths): boolean {
  const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  // A label's domain must be in lower case. An annotation's need not.
  return map
    ? qualifiedName.test(key) && !(map === 'labels' && /[A-Z].*\//.test(key))
    : fieldPaths[place].includes(path);
}

function* downwardFaults(
  field: string,
  source: Downward,
  place: keyof typeof fieldPaths,
  containers: string[],
): Faults {
  const { fieldRef, resourceFieldRef } = source;
  if (fieldRef && !isFieldPath(fieldRef.fieldPath, place))
    yield `${field} cannot have the fieldPath ${JSON.stringify(fieldRef.fieldPath)}: write metadata.labels['KEY'], metadata.annotations['KEY'] or one of ${fieldPaths[place].join(', ')}`;
  if (!resourceFieldRef) return;
  const { resource, divisor = '1', containerName } = resourceFieldRef;
  if (containerName === undefined ? place === 'file' : !containers.includes(containerName))
    yield `${field} needs a containerName that is one of ${containers.join(', ')}`;
  if (divisor !== '1' && resource.endsWith('.cpu') !== (divisor === '1m'))
    yield `${field} cannot divide ${resource} by ${divisor}: write 1m for cpu, and such as 1Mi for bytes`;
}

function* variableFaults(field: string, { name, value, valueFrom }: Variable, containers: string[]): Faults {
  if (!valueFrom) return;
  yield* oneSource(`${field} ${name}`, { value: value || undefined, ...valueFrom });
  yield* downwardFaults(`${field} ${name}`, valueFrom, 'variable', containers);
  yield* keyFaults(`${field} ${name}`, (valueFrom.secretKeyRef ?? valueFrom.configMapKeyRef)?.key);
}

function* keyFaults(field: string, key: string | undefined): Faults {
  if (key === '.' || key?.startsWith('..')) yield `${field} names the key ${key}, which no object can have`;
}

function* volumeFaults({ name, ...source }: PodVolume, containers: string[]): Faults {
  const field = `volumes ${name}`;
  yield* oneSource(field, source);
  const projections = source.projected?.sources ?? [];
  for (const projection of projections) yield* oneSource(`${field}: each projection`, projection);
  const parts = [source, ...projections];
  const downward = parts.flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
  for (const { path, mode: _, ...from } of downward) {
    yield* oneSource(`${field}: file ${path}`, from);
    yield* downwardFaults(`${field}: file ${path}`, from, 'file', containers);
  }
  const paths = [
    ...parts.flatMap(({ secret, configMap }) => (secret ?? configMap)?.items ?? []),
    ...projections.flatMap(({ serviceAccountToken }) => serviceAccountToken ?? []),
    ...downward,
  ].map(({ path }) => path);
  yield* repeats(field, paths);
  for (const path of paths.filter((one) => !staysInside(one) || one.startsWith('..')))
    yield `${field} cannot have the path ${JSON.stringify(path)}: write a relative one, without ".."`;
}

function* mountFaults(field: string, { name, subPath = '' }: Mount, volumes: string[]): Faults {
  if (!volumes.includes(name)) yield `${field} names ${name}, which is not in spec.pod.volumes: add it there`;
  if (!staysInside(subPath))
    yield `${field} cannot have the subPath ${JSON.stringify(subPath)}: write a relative one, without ".."`;
}

/** Each fault begins with its field, below `spec.pod`. `containers` are the names of all that the pod has. */
export function* podFaults(pod: Pod, containers: string[]): Faults {
  const volumes = (pod.volumes ?? []).map(({ name }) => name);
  yield* repeats('volumes', volumes);
  for (const volume of pod.volumes ?? []) yield* volumeFaults(volume, containers);
  for (const [container, { env = [], envFrom = [], volumeMounts = [] }] of Object.entries(pod.containers ?? {})) {
    const field = `containers.${container}`;
    const [variables, mountPaths] = [env.map(({ name }) => name), volumeMounts.map(({ mountPath }) => mountPath)];
    yield* repeats(`${field}.env`, variables);
    for (const variable of env) yield* variableFaults(`${field}.env`, variable, containers);
    for (const { prefix: _, ...source } of envFrom) yield* oneSource(`${field}.envFrom: each entry`, source);
    yield* repeats(`${field}.volumeMounts`, mountPaths);
    for (const mount of volumeMounts) yield* mountFaults(`${field}.volumeMounts`, mount, volumes);
  }
}
