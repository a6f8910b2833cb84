/** Runs the spec and relation planners over a world's objects, on a copy of the ledgers. No I/O. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import type { KubeObject, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { labels } from '../../api/names.ts';
import { keepOnly, mapValues, own } from '../../api/records.ts';
import { Refusal, stalled, type Verdict, waiting } from '../../api/verdict.ts';
import { checkParams } from '../../charm/actions.ts';
import { type Charm, CharmError } from '../../charm/charm.ts';
import { acceptedRevision, type PodSource } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { inlineValues } from '../../lifecycle/ledger/values.ts';
import { withPinnedOffers } from '../../lifecycle/relations/consent.ts';
import { planRelations } from '../../lifecycle/relations/plan.ts';
import type { ReadableSecrets } from '../../lifecycle/secrets/user-secrets.ts';
import { isWithheld, isWithheldText, withheldOption } from '../../views/disclosure/withheld.ts';
import { podSources } from '../../workload/objects/copies.ts';
import { identify, planRefused, planSpec, type SpecInputs } from '../../workload/spec/plan.ts';
import { awaitSources } from '../../workload/spec/pod.ts';
import { withResources } from '../../workload/spec/resources.ts';
import { type ConfigSources, configSources, paramSources } from '../../workload/spec/secret-refs.ts';
import { originOf, withVolumeSources } from '../../workload/volumes/import.ts';
import { formerOwnersOf, ledgerOfVolume, ownerId } from '../../workload/volumes/ownership.ts';
import type { CharmAndFiles, Charms } from './charms.ts';
import type { World } from './world.ts';

export interface PlanInput {
  world: World;
  /** A copy of the ledgers, which planning changes in place. */
  ledgers: LedgerIndex;
  charms: Charms;
  /** Hookline's PersistentVolumes, and those that a spec lists. */
  volumes: Volume[];
  kubernetes: string;
  architecture: string;
  /** There is no cluster, so a Secret that is not among the manifests may exist all the same. */
  offline: boolean;
  now: number;
}

/** Why an object would not take effect. */
export type Obstacles = Map<KubeObject, Verdict>;

/** Placeholder image settings. Whether pods restart depends on the spec alone, so any images will do. */
const anyImages = {
  agentImage: 'agent',
  charmBases: { default: 'base', images: {}, holdingNode: [] },
  mirrors: {},
  pullSecrets: [],
};

/** Whether we cannot tell if a Secret exists: it is not among the manifests, and there is no cluster to ask. */
const isUnknown = ({ world, offline }: PlanInput, namespace: string | undefined, name: string): boolean =>
  offline && !world.get('Secret', { namespace, name });

const ifReadable = <T extends KubeObject>(object: T | undefined): T | undefined =>
  object?.metadata.labels?.[labels.readable] === 'true' ? object : undefined;

/** An unknown Secret is taken for an empty one, which has a URI and no keys. */
const secretsIn =
  (input: PlanInput, namespace: string | undefined): ReadableSecrets =>
  (name) => {
    if (isUnknown(input, namespace, name)) return { metadata: { namespace, name } };
    return ifReadable(input.world.get('Secret', { namespace, name }));
  };

function awaitPodSources({ world, offline }: PlanInput, { metadata: { namespace }, spec }: Application): void {
  const find = ({ kind, name }: PodSource) => world.get(kind, { namespace, name });
  const known = podSources(spec.pod).filter((source) => !offline || find(source));
  awaitSources(known, (source) => ifReadable(find(source)));
}

/** By option type, a placeholder for a value from an unknown Secret, so that the rest of the spec is still checked. */
const samples = { string: '', int: '0', float: '0', boolean: 'false', secret: '' };

function sourcesFor(input: PlanInput, { metadata: { namespace }, spec }: Application, charm: Charm): ConfigSources {
  const { configFrom = {} } = spec;
  const known = keepOnly(
    configFrom,
    ({ secretName, key }) => key === undefined || !isUnknown(input, namespace, secretName),
  );
  const sampled = keepOnly(configFrom, (_, option) => !own(known, option));
  const sources = configSources(secretsIn(input, namespace), { ...spec, configFrom: known });
  const standIns = mapValues(sampled, (_, option) => samples[own(charm.options, option)?.type ?? 'string']);
  const values = mapValues(sources.values, (text, option) =>
    isWithheldText(text) ? String(withheldOption(own(charm.options, option)?.type, own(configFrom, option))) : text,
  );
  return { ...sources, values: { ...values, ...standIns } };
}

function specInputs(
  input: PlanInput,
  object: Application,
  model: Model,
  { fetched, files }: CharmAndFiles,
): SpecInputs {
  const { ledgers, volumes, kubernetes, architecture, now } = input;
  const { namespace = '', name } = object.metadata;
  const modelUuid = ledgers.model(namespace)?.uuid ?? '';
  awaitPodSources(input, object);
  return {
    ...{ ledgers, object, model, modelUuid, kubernetes, now },
    revision: withResources(fetched, object.spec, files),
    sources: sourcesFor(input, object, fetched.charm),
    readable: secretsIn(input, namespace),
    volumes: volumes.filter((volume) => ledgerOfVolume(volume)?.startsWith(`${namespace}.${name}.`)),
    passedOn: volumes.filter((volume) => formerOwnersOf(volume).includes(ownerId({ modelUuid, name }))),
    images: { ...anyImages, architecture },
    newTicketKey: () => '',
  };
}

function admitApplication(input: PlanInput, object: Application, model: Model): void {
  const { ledgers } = input;
  const before = ledgers.named(model.metadata.name, object.metadata.name);
  const fetched = input.charms.get(object);
  try {
    if (fetched instanceof Refusal) throw fetched;
    if (!fetched) return;
    const inputs = specInputs(input, object, model, fetched);
    ledgers.apply(planSpec(inputs, identify(inputs), inlineValues).writes);
  } catch (error) {
    const readable = secretsIn(input, object.metadata.namespace);
    if (before) ledgers.put(planRefused(before, { ledgers, object, model, readable }));
    throw error;
  }
}

function checkAction(input: PlanInput, { metadata: { namespace = '' }, spec }: Action): void {
  const [name = ''] = spec.unit.split('/');
  const app = input.ledgers.named(namespace, name);
  if (!app) throw new Refusal('ApplicationNotFound', `there is no Application ${name} to run it`, 'waiting');
  const unknown = Object.values(spec.paramsFrom ?? {}).find(
    ({ secretName: name, uri }) =>
      !uri && (isUnknown(input, namespace, name) || isWithheld(input.world.get('Secret', { namespace, name }))),
  );
  if (unknown) {
    const message = `Secret ${unknown.secretName} is not at hand, so its parameters were not checked`;
    throw new Refusal('NotChecked', message, 'waiting');
  }
  const { values } = paramSources(secretsIn(input, namespace), spec);
  checkParams(acceptedRevision(app).charm, spec.name, spec.params ?? {}, values);
}

/** One pass over every model's relations. Gives whether any ledger changed. */
export function relate({ world, ledgers, now }: PlanInput, obstacles?: Obstacles): boolean {
  let changed = false;
  for (const ledger of ledgers.models()) {
    const model = world.get('Model', { name: ledger.name });
    const objects = world.all('Relation').filter(({ metadata }) => metadata.namespace === ledger.name);
    const plan = planRelations({
      ledgers,
      ledger,
      objects,
      removal: model?.spec.removal,
      closed: model?.metadata.deletionTimestamp !== undefined,
      namespaceTerminating: false,
      absence: (namespace, name) => (world.get('Application', { namespace, name }) ? 'failed' : 'missing'),
      now,
    });
    ledgers.put(plan.ledger);
    changed ||= plan.ledger !== ledger;
    for (const object of objects) {
      const verdict = plan.unmet.get(object.metadata.name);
      if (verdict) obstacles?.set(object, verdict);
      else obstacles?.delete(object);
    }
  }
  return changed;
}

function noting(obstacles: Obstacles, object: KubeObject, step: () => void): void {
  try {
    step();
  } catch (error) {
    if (error instanceof Refusal) obstacles.set(object, error.verdict);
    else if (error instanceof CharmError) obstacles.set(object, stalled('Invalid', error.message));
    else throw error;
  }
}

export function admitApplications(input: PlanInput, obstacles: Obstacles): void {
  const { world, ledgers } = input;
  for (const { metadata } of world.all('Model').filter((model) => !ledgers.model(model.metadata.name))) {
    const uuid = '00000000-0000-4000-8000-000000000000';
    ledgers.put({ kind: 'model', name: metadata.name, uuid, nextRelationId: 0, relations: [] });
  }
  for (const ledger of ledgers.models()) {
    const model = world.get('Model', { name: ledger.name });
    const releasedFrom = (name: string) => input.volumes.filter((volume) => originOf(ledgers, volume)?.name === name);
    if (model) ledgers.put(withVolumeSources(ledgers, ledger, model.spec.allowVolumesFrom ?? [], releasedFrom));
  }
  for (const app of ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name)))
    ledgers.put(withPinnedOffers(ledgers, app));
  for (const object of world.all('Application').filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const { namespace: name = '' } = object.metadata;
    const model = world.get('Model', { name });
    obstacles.delete(object);
    if (model) noting(obstacles, object, () => admitApplication(input, object, model));
    else obstacles.set(object, waiting('ModelNotFound', `nothing runs until Model ${name} exists`));
  }
}

export function admit(input: PlanInput): Obstacles {
  const obstacles: Obstacles = new Map();
  admitApplications(input, obstacles);
  while (relate(input, obstacles));
  for (const action of input.world.all('Action')) noting(obstacles, action, () => checkAction(input, action));
  return obstacles;
}
