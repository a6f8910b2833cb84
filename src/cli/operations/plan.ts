/** Works out what applying manifests would do to a cluster. It only reads. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { isPaused } from '../../api/paused.ts';
import { own } from '../../api/records.ts';
import { endpointsFixed, keepsItsEnds, type Relation } from '../../api/relation.ts';
import { timestamp } from '../../api/verdict.ts';
import { isRecord } from '../../charm/yaml.ts';
import type { Kube } from '../../kube/client.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { actions, configMaps, secrets } from '../../kube/resources.ts';
import { acceptedRevision } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { isWithheld } from '../../views/disclosure/withheld.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { openSources, type SourceOptions } from '../cluster/sources.ts';
import {
  type Entry,
  inNamespace,
  isOurs,
  type Problem,
  problemAt,
  readManifests,
  schemaProblems,
} from '../manifests/manifests.ts';
import { difference } from '../manifests/merge-patch.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { loadCharms } from '../plan/charms.ts';
import { forecast } from '../plan/forecast.ts';
import { misreadings, roundedChanges } from '../plan/misreadings.ts';
import { hasErrors, obstacleProblems } from '../plan/problems.ts';
import { homeOf, survey } from '../plan/survey.ts';
import type { ObjectChange, Plan } from '../plan/view.ts';
import { isReferable, keyFor, type World } from '../plan/world.ts';

export interface PlanRequest extends SourceOptions, StateOptions {
  filename: string[];
  arch: string;
  prune?: boolean;
}

/** Manifests often hold ConfigMaps that have nothing to do with charms. */
const isBystander = ({ kind, metadata }: KubeObject): boolean =>
  kind === 'ConfigMap' && !metadata.labels?.[labels.readable];

const changeOf = (object: KubeObject, change: ObjectChange['change'], fields?: string[]): ObjectChange => ({
  model: homeOf(object),
  object: `${object.kind?.toLowerCase()}/${object.metadata.name}`,
  change,
  fields,
});

/** The paths of the fields that differ, at most two levels deep, such as `config.title`. */
function changedFields(before: Manifest, after: Manifest): string[] {
  const content = ({ spec, data, metadata }: Manifest & { data?: object }) => ({
    ...(spec as object),
    data,
    annotations: metadata.annotations,
  });
  return Object.entries(difference(content(before), content(after)) as object).flatMap(([key, inner]) =>
    isRecord(inner) ? Object.keys(inner).map((name) => `${key}.${name}`) : key,
  );
}

/** Applies the manifests to `world`, and lists the objects that change. Adds to `problems` what cannot be applied. */
function layOver(world: World, entries: Entry[], problems: Problem[]): ObjectChange[] {
  return entries.flatMap((entry) => {
    const { object } = entry;
    const stored = () => world.get(object.kind as 'Relation', object.metadata);
    const before = stored();
    if (object.kind === 'Relation' && before && !keepsItsEnds(before, object as Relation)) {
      problems.push(problemAt(entry, ['spec', 'endpoints'], endpointsFixed));
      return [];
    }
    world.apply(object);
    const fields = before && changedFields(before, stored() ?? before);
    if (fields?.length === 0) return [];
    return changeOf(object, before ? 'update' : 'create', fields);
  });
}

/** Sets a deletion timestamp on the Applications and Relations that are in the manifests' models but in no manifest. */
function prune(world: World, entries: Entry[], now: number): ObjectChange[] {
  const ours = entries.map(({ object }) => object).filter(isOurs);
  const homes = new Set(ours.map(homeOf));
  const kept = new Set(ours.map(({ kind, metadata }) => keyFor(kind, metadata)));
  return [...world.all('Application'), ...world.all('Relation')]
    .filter((object) => homes.has(homeOf(object)) && !kept.has(keyFor(object.kind, object.metadata)))
    .map((object) => {
      world.put({ ...object, metadata: { ...object.metadata, deletionTimestamp: timestamp(now) } });
      return changeOf(object, 'delete');
    });
}

function pauseWarnings(world: World, entries: Entry[]): Problem[] {
  return entries
    .filter(({ object: { kind, metadata } }) => {
      const model = world.get('Model', { name: metadata.namespace ?? '' });
      return kind === 'Application' && (isPaused(model) || isPaused(world.get(kind, metadata)));
    })
    .map((entry) => problemAt(entry, [], 'it is paused, so its hooks and restarts wait, and are not shown', 'warning'));
}

const takenAsChanged = "a tenant's plan does not read a Secret's values, so they are taken to have changed";

const notCompared = 'you may not read it, so it is not compared';

const isAbout = (change: ObjectChange, { object }: Entry): boolean =>
  change.model === homeOf(object) && change.object === changeOf(object, change.change).object;

/** A withheld boolean cannot be given a value for each source, as other types are, so its change would not show. */
function booleanWarnings(entries: Entry[], changes: ObjectChange[], ledgers: Ledgers): Problem[] {
  return entries.flatMap((entry) => {
    const app = ledgers.named(homeOf(entry.object), entry.object.metadata.name);
    const options = app ? acceptedRevision(app).charm.options : {};
    return (changes.find((change) => isAbout(change, entry))?.fields ?? [])
      .flatMap((field) => /^configFrom\.(.+)/.exec(field)?.[1] ?? [])
      .filter((option) => own(options, option)?.type === 'boolean')
      .map((option) => {
        const message =
          "a tenant's plan does not read a Secret's values, so config-changed may run though it is not shown";
        return problemAt(entry, ['spec', 'configFrom', option], message, 'warning');
      });
  });
}

/** `namespace` is for the objects that name none. */
export async function planManifests(kube: Kube, namespace: string, options: PlanRequest): Promise<Plan> {
  const all = inNamespace(await readManifests(options.filename), namespace);
  const written = all.filter(({ object }) => isOurs(object) || (isReferable(object) && !isBystander(object)));
  if (written.length === 0) throw new Error(`found no Hookline object in ${options.filename.join(', ')}`);
  const { world, ledgers, sets, claims, unseen, isOutline, ...found } = await survey(
    kube,
    written.map(({ object }) => object),
    options,
  );
  // The ledgers that a tenant is given go with the withheld Secrets, so even one who may read the real ones does not.
  const uncompared = written.filter(
    ({ object }) => object.kind === 'Secret' && isWithheld(world.get('Secret', object.metadata)),
  );
  const forbidden: Entry[] = [];
  for (const entry of written.filter((one) => !uncompared.includes(one))) {
    const { object } = entry;
    const unsurveyed = [actions, secrets, configMaps].find(({ kind }) => kind === object.kind);
    if (!unsurveyed) continue;
    const read = await ifAllowed(kube.get<KubeObject>(unsurveyed, object.metadata).then((live) => ({ live })));
    if (read?.live) world.put(read.live);
    // The survey has every readable one, so one of those that it lacks is new.
    if (!read && !object.metadata.labels?.[labels.readable]) forbidden.push(entry);
  }

  const merged = written.map((entry) => ({ ...entry, object: world.merged(entry.object) }));
  const invalid = schemaProblems(merged);
  const entries = merged.filter((entry) => !invalid.has(entry));
  const problems = [...[...invalid.values()].flat(), ...roundedChanges(entries, world)];
  const now = Date.now();
  const objects = [...layOver(world, entries, problems), ...(options.prune ? prune(world, written, now) : [])];

  const changed = entries.flatMap(
    ({ object }) => (object.kind === 'Application' && world.get('Application', object.metadata)) || [],
  );
  const storedSecret = (ref: { name: string }) => ifAllowed(kube.get(secrets, ref));
  await using sources = openSources(options);
  const charms = await loadCharms(world, ledgers, new Set(changed), { sources, storedSecret });
  const input = { ...found, world, ledgers, charms, architecture: options.arch, offline: false, now };
  const { obstacles, units, volumes } = forecast(input, sets, claims);
  problems.push(...obstacleProblems(entries, obstacles), ...pauseWarnings(world, entries));
  problems.push(...misreadings(entries, ledgers));
  problems.push(...uncompared.map((entry) => problemAt(entry, [], takenAsChanged, 'warning')));
  problems.push(...forbidden.map((entry) => problemAt(entry, [], notCompared, 'warning')));
  if (isOutline) problems.push(...booleanWarnings(entries, objects, ledgers));
  return {
    objects: objects.filter((change) => !forbidden.some((entry) => isAbout(change, entry))),
    units: units.filter(({ model }) => !unseen.includes(model)),
    volumes,
    problems,
  };
}

/** Whether some part of the change would be refused. */
export const wouldFail = ({ problems, volumes }: Plan): boolean =>
  hasErrors(problems) || volumes.some(({ fate }) => fate === 'undecided' || fate === 'refused');
