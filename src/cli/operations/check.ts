/** Checks manifests against their schemas and their charms, with no cluster. */
import type { Application } from '../../api/application.ts';
import { apiVersion } from '../../api/names.ts';
import { guardedVolumeTypes } from '../../api/pod-parts.ts';
import { hasTrait } from '../../api/reasons.ts';
import type { Verdict } from '../../api/verdict.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { openSources, type SourceOptions } from '../cluster/sources.ts';
import {
  type Entry,
  inNamespace,
  isOurs,
  type Problem,
  readManifests,
  schemaProblems,
} from '../manifests/manifests.ts';
import { admit } from '../plan/admission.ts';
import { argoTraps, mentionsArgo } from '../plan/argocd-traps.ts';
import { loadCharms } from '../plan/charms.ts';
import { misreadings } from '../plan/misreadings.ts';
import { obstacleProblems } from '../plan/problems.ts';
import { isReferable, World } from '../plan/world.ts';

export interface CheckRequest extends SourceOptions {
  filename: string[];
  /** For the objects that name none. */
  namespace?: string;
  arch: string;
  kubernetesVersion: string;
  /** Argo CD is to sync these, even if nothing in them says so. */
  argocd?: boolean;
}

export interface CheckResult {
  /** How many Hookline objects the files hold. */
  checked: number;
  problems: Problem[];
}

/** Stands in for a Model that is not among the manifests, and allows all that is asked. The real one may be kept elsewhere. */
const lenientModel = (name: string, applications: Application[]) => ({
  apiVersion,
  kind: 'Model',
  metadata: { name },
  spec: {
    allowTrust: 'Cluster',
    allowClusterRoles: applications.flatMap(({ spec }) => spec.clusterRoles ?? []),
    allowPrivileged: true,
    allowVolumeTypes: guardedVolumeTypes,
    allowClaims: applications
      .flatMap(({ spec }) => spec.pod?.volumes ?? [])
      .flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
    allowServiceAccountAnnotations: ['*'],
  },
});

async function problemsIn(entries: Entry[], options: CheckRequest): Promise<Problem[]> {
  const invalid = schemaProblems(entries);
  const valid = entries.filter((entry) => !invalid.has(entry) && (isOurs(entry.object) || isReferable(entry.object)));
  const world = new World();
  for (const { object } of valid) world.apply(object);
  const described = new Set(world.all('Model').map(({ metadata }) => metadata.name));
  const applications = world.all('Application');
  for (const { namespace = '' } of entries.map(({ object }) => object.metadata)) {
    if (namespace && !described.has(namespace)) world.apply(lenientModel(namespace, applications));
  }

  const ledgers = new LedgerIndex();
  await using sources = openSources(options);
  const charms = await loadCharms(world, ledgers, new Set(applications), { sources });
  const { kubernetesVersion: kubernetes, arch: architecture } = options;
  const obstacles = admit({
    world,
    ledgers,
    charms,
    volumes: [],
    kubernetes,
    architecture,
    offline: true,
    now: Date.now(),
  });
  // A missing Application is an error only if the manifests include its Model, and so describe the whole model.
  const isLasting = (verdict: Verdict, model: string) =>
    verdict.reason === 'ApplicationNotFound'
      ? described.has(model) && invalid.size === 0
      : hasTrait(verdict, 'failsCheck');
  return [
    ...[...invalid.values()].flat(),
    ...obstacleProblems(valid, obstacles, isLasting),
    ...misreadings(valid, ledgers),
    ...(options.argocd || mentionsArgo(entries) ? argoTraps(entries.filter((entry) => !invalid.has(entry))) : []),
  ];
}

export async function checkManifests(options: CheckRequest): Promise<CheckResult> {
  const entries = inNamespace(await readManifests(options.filename), options.namespace ?? 'default');
  const checked = entries.filter(({ object }) => isOurs(object)).length;
  if (checked === 0) throw new Error(`found no Hookline object in ${options.filename.join(', ')}`);
  return { checked, problems: await problemsIn(entries, options) };
}
