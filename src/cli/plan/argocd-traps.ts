/** Layouts of manifests in which Argo CD would never apply a fix, or would delete in a harmful order. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { parseEndpoint } from '../../api/endpoint.ts';
import { argoAnnotation, isSyncHook } from '../../api/gitops.ts';
import type { Model } from '../../api/model.ts';
import type { Relation } from '../../api/relation.ts';
import { podSources } from '../../workload/objects/copies.ts';
import { type Entry, type FieldPath, isOurs, type Problem, problemAt } from '../manifests/manifests.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { keyFor } from './world.ts';

type Trap = [message: string, field?: FieldPath];
type Find = (kind: string, name: string, namespace?: string) => Manifest | undefined;

interface ArgoApplication {
  syncPolicy?: {
    automated?: { enabled?: boolean; selfHeal?: boolean };
    retry?: { refresh?: boolean };
    syncOptions?: unknown;
  };
}

const isArgoApplication = ({ apiVersion = '', kind }: Manifest): boolean =>
  apiVersion.startsWith('argoproj.io/') && kind === 'Application';

/** Whether anything in the manifests shows that Argo CD is to sync them. */
export const mentionsArgo = (entries: Entry[]): boolean =>
  entries.some(
    ({ object }) =>
      isArgoApplication(object) ||
      Object.keys(object.metadata.annotations ?? {}).some((key) => key.startsWith('argocd.argoproj.io/')),
  );

const listed = ({ metadata }: Manifest, annotation: string): string[] =>
  String(argoAnnotation(metadata, annotation) ?? '').split(/\s*,\s*/);

/** Where in a sync an object is applied: by phase, then by wave. Argo CD takes a wave that is no integer for 0. */
function turnOf(object: Manifest): number {
  const hooks = listed(object, 'hook');
  if (hooks.includes('PreSync')) return -Infinity;
  if (isSyncHook(object.metadata) && !hooks.includes('Sync')) return Infinity;
  const wave = Number(argoAnnotation(object.metadata, 'sync-wave'));
  return Number.isInteger(wave) ? wave : 0;
}

const nameOf = ({ kind, metadata }: Manifest): string => `${kind} ${metadata.name}`;

/** A wave starts only once the one before it is Healthy. */
const waitsForLater = (object: Manifest, needed: (Manifest | undefined)[]): Trap[] =>
  [...new Set(needed)]
    .filter((other) => other !== undefined)
    .filter((other) => turnOf(other) > turnOf(object))
    .map((other) => [
      `it waits for ${nameOf(other)}, which Argo CD applies only after it: move that to an earlier wave`,
    ]);

/** Every `secretName` at any depth. */
const secretsNamedIn = (value: unknown): string[] =>
  Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) =>
    key === 'secretName' && typeof inner === 'string' ? inner : secretsNamedIn(inner),
  );

function modelTraps(model: Model, find: Find, applications: Manifest[]): Trap[] {
  const traps = waitsForLater(model, [find('Namespace', model.metadata.name)]);
  if (!model.spec?.removal?.storage && applications.some((app) => turnOf(app) === turnOf(model))) {
    const why = 'Argo CD prunes before it applies, so a storage decision that is added here later would never arrive';
    traps.push([`${why}: give the Model an earlier sync wave than its Applications`]);
  }
  return traps;
}

function applicationTraps(app: Application, find: Find): Trap[] {
  const { namespace = '' } = app.metadata;
  const { charm, resources, configFrom, pod, secrets = [], waitFor = [] } = app.spec;
  return waitsForLater(app, [
    find('Model', namespace),
    ...[...secretsNamedIn([charm, resources, configFrom]), ...secrets].map((name) => find('Secret', name, namespace)),
    ...[...podSources(pod).filter(({ keys }) => keys), ...waitFor].map(({ kind, name }) => find(kind, name, namespace)),
  ]);
}

const prunesLast =
  'with PruneLast=true a renamed Relation waits for the old one to go, which Argo CD prunes only once the new one is Healthy: remove that option';

function relationTraps(relation: Relation, find: Find): Trap[] {
  const ends = relation.spec.endpoints
    .map((text) => parseEndpoint(text, relation.metadata.namespace ?? ''))
    .flatMap(({ model, application }) => find('Application', application, model) ?? []);
  const earlier = ends.filter((end) => turnOf(end) < turnOf(relation)).map(nameOf);
  const traps = waitsForLater(relation, ends);
  if (earlier.length > 0) {
    const why = 'a charm that is blocked until it is related keeps later waves from starting';
    traps.push([`${why}: put it in one sync wave with ${earlier.join(' and ')}`]);
  }
  if (listed(relation, 'sync-options').includes('PruneLast=true')) traps.push([prunesLast]);
  return traps;
}

function actionTraps(action: Action, find: Find, all: Manifest[]): Trap[] {
  const { metadata, spec } = action;
  const [name = '', unit] = spec.unit.split('/');
  const app = find('Application', name, metadata.namespace) as Application | undefined;
  const secrets = secretsNamedIn(spec.paramsFrom).map((secret) => find('Secret', secret, metadata.namespace));
  const traps = waitsForLater(action, [app, ...secrets]);
  if (app && (unit === 'leader' ? 0 : Number(unit)) >= (app.spec.scale ?? 1))
    traps.push([`there is no unit ${spec.unit} at scale ${app.spec.scale ?? 1}, so the sync fails`, ['spec', 'unit']]);
  const isAwaited = isSyncHook(metadata) || all.some((other) => turnOf(other) > turnOf(action));
  if (isAwaited && !spec.timeout)
    traps.push(['while it hangs, Argo CD applies no later commit: set spec.timeout', ['spec']]);
  if (spec.ttlSecondsAfterFinished !== undefined && !isSyncHook(metadata)) {
    const field = ['spec', 'ttlSecondsAfterFinished'];
    traps.push(['it deletes itself, and Argo CD then runs it again: remove ttlSecondsAfterFinished', field]);
  }
  return traps;
}

function namespaceTraps(namespace: Manifest, applications: Manifest[]): Trap[] {
  if (listed(namespace, 'sync-options').includes('Delete=false')) return [];
  if (applications.every((app) => turnOf(namespace) < turnOf(app))) return [];
  return [['Argo CD would delete it with the pods in it, before their teardown hooks: give it an earlier sync wave']];
}

function syncPolicyTraps({ spec }: Manifest): Trap[] {
  const { automated, retry, syncOptions } = (spec as ArgoApplication | undefined)?.syncPolicy ?? {};
  const isAutomated = automated !== undefined && automated.enabled !== false;
  const messages = [
    Array.isArray(syncOptions) && syncOptions.includes('PruneLast=true') && prunesLast,
    isAutomated && !retry?.refresh && 'a fix waits until the bad commit has had all its retries: set retry.refresh',
    isAutomated &&
      !automated.selfHeal &&
      'an object whose prune is reverted before it has gone may not be made again: set automated.selfHeal',
  ];
  return messages.filter((message) => typeof message === 'string').map((message) => [message, ['spec', 'syncPolicy']]);
}

/** Hookline's objects among `entries` must fit their schemas. */
export function argoTraps(entries: Entry[]): Problem[] {
  const objects = entries.map(({ object }) => object).filter((object) => !isArgoApplication(object));
  const byKey = new Map(
    objects.map((one) => [
      keyFor(one.kind, one.kind === 'Namespace' ? { name: one.metadata.name } : one.metadata),
      one,
    ]),
  );
  const find: Find = (kind, name, namespace) => byKey.get(keyFor(kind, { namespace, name }));
  const applicationsIn = ({ metadata: { name } }: Manifest) =>
    objects.filter((one) => isOurs(one) && one.kind === 'Application' && one.metadata.namespace === name);

  function trapsOf(object: Manifest): Trap[] {
    if (isArgoApplication(object)) return syncPolicyTraps(object);
    if (object.kind === 'Namespace') return namespaceTraps(object, applicationsIn(object));
    switch (isOurs(object) && object.kind) {
      case 'Model':
        return modelTraps(object as Model, find, applicationsIn(object));
      case 'Application':
        return applicationTraps(object as Application, find);
      case 'Relation':
        return relationTraps(object as Relation, find);
      case 'Action':
        return actionTraps(object as Action, find, objects);
      default:
        return [];
    }
  }
  return entries.flatMap((entry) =>
    trapsOf(entry.object).map(([message, field = []]) => problemAt(entry, field, message, 'warning')),
  );
}
