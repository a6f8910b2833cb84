import type { Application } from '../../api/application.ts';
import { apiVersion } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { plural } from '../../api/text.ts';
import type { Verdict } from '../../api/verdict.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { openSources, type SourceOptions } from '../cluster/sources.ts';
import {
  type Entry,
  inNamespace,
  isOurs,
  type Problem,
  problemLine,
  readManifests,
  schemaProblems,
} from '../manifests/manifests.ts';
import { admit } from '../plan/admission.ts';
import { loadCharms } from '../plan/charms.ts';
import { misreadings } from '../plan/misreadings.ts';
import { failOnErrors, obstacleProblems } from '../plan/problems.ts';
import { World } from '../plan/world.ts';
import { printData } from '../terminal/output.ts';
import type { Options } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export interface CheckOptions extends Options, SourceOptions {
  filename: string[];
  arch: string;
  kubernetesVersion: string;
}

/** Its Model is an administrator's and may be kept elsewhere, so it is taken to allow what is asked. */
const lenientModel = (name: string, applications: Application[]) => ({
  apiVersion,
  kind: 'Model',
  metadata: { name },
  spec: { allowTrust: 'Cluster', allowClusterRoles: applications.flatMap(({ spec }) => spec.clusterRoles ?? []) },
});

export async function problemsIn(entries: Entry[], options: CheckOptions): Promise<Problem[]> {
  const invalid = schemaProblems(entries);
  const valid = entries.filter(
    (entry) => !invalid.has(entry) && (isOurs(entry.object) || entry.object.kind === 'Secret'),
  );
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
  // With all of a model at hand, an Application that is missing will not turn up.
  const isLasting = (verdict: Verdict, model: string) =>
    verdict.reason === 'ApplicationNotFound'
      ? described.has(model) && invalid.size === 0
      : hasTrait(verdict, 'failsCheck');
  return [
    ...[...invalid.values()].flat(),
    ...obstacleProblems(valid, obstacles, isLasting),
    ...misreadings(valid, ledgers),
  ];
}

export async function check(options: CheckOptions): Promise<void> {
  const entries = inNamespace(await readManifests(options.filename), options.namespace ?? 'default');
  const checked = entries.filter(({ object }) => isOurs(object)).length;
  if (checked === 0) throw new Error(`found no Hookline object in ${options.filename.join(', ')}`);
  const problems = await problemsIn(entries, options);
  failOnErrors(problems);
  if (options.output) return printData({ checked, problems }, options.output);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  for (const problem of problems) say(problemLine(problem));
  say(
    `checked ${plural(checked, 'object')}: ${plural(errors, 'error')}, ${plural(problems.length - errors, 'warning')}`,
  );
}
