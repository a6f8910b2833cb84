/** Takes a world's specs into a copy of the ledgers, by the operator's own rules. No I/O. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { sha256 } from '../../api/digest.ts';
import type { KubeObject, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { labels } from '../../api/names.ts';
import { mapValues, own } from '../../api/records.ts';
import { Refusal, stalled, type Verdict, waiting } from '../../api/verdict.ts';
import { checkParams } from '../../charm/actions.ts';
import { type Charm, CharmError } from '../../charm/charm.ts';
import { CommitRefused } from '../../lifecycle/hooks/commit-refused.ts';
import { acceptedRevision, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { inline, type Values } from '../../lifecycle/ledger/values.ts';
import { withPinnedOffers } from '../../lifecycle/relations/consent.ts';
import { planRelations } from '../../lifecycle/relations/plan.ts';
import { withUserSecrets } from '../../lifecycle/secrets/user-secrets.ts';
import { firstLedger, withAccepted } from '../../operator/controllers/application/spec.ts';
import { accept } from '../../workload/spec/acceptance.ts';
import { withResources } from '../../workload/spec/resources.ts';
import { secretText } from '../../workload/spec/secret-text.ts';
import { formerOwnersOf, ledgerOfVolume, ownerId } from '../../workload/volumes/ownership.ts';
import { predecessorOf } from '../../workload/volumes/predecessor.ts';
import type { Charms } from './charms.ts';
import type { World } from './world.ts';

export interface PlanInput {
  world: World;
  /** Changed in place. */
  ledgers: LedgerIndex;
  charms: Charms;
  /** Hookline's PersistentVolumes. */
  volumes: Volume[];
  kubernetes: string;
  architecture: string;
  /** There is no cluster, so a Secret that is not among the manifests may exist all the same. */
  offline: boolean;
  now: number;
}

/** Why an object would not take effect. */
export type Obstacles = Map<KubeObject, Verdict>;

const values: Values = { textOf: ({ text = '{}' }) => text, keep: inline };

/** Values in base64; undefined when there is no way to know. */
function readable({ world, offline }: PlanInput, namespace: string | undefined, name: string, key?: string) {
  const secret = world.get('Secret', { namespace, name });
  if (!secret && offline) return undefined;
  if (secret?.metadata.labels?.[labels.readable] !== 'true') {
    const message = `Secret ${name} must exist and have the label ${labels.readable}: "true"`;
    throw new Refusal('SecretNotFound', message, secret ? 'stalled' : 'waiting');
  }
  if (key === undefined || own(secret.data ?? {}, key) !== undefined) return secret.data ?? {};
  throw new Refusal('SecretKeyNotFound', `Secret ${name} has no key ${JSON.stringify(key)}`);
}

/** Stand in for values that cannot be read, so that the rest is still checked. */
const samples = { string: '', int: '0', float: '0', boolean: 'false', secret: '' };

function configSources(input: PlanInput, { metadata, spec }: Application, charm: Charm) {
  const single: [string, string][] = [];
  const whole = new Map<string, Record<string, string>>();
  for (const [option, { secretName, key }] of Object.entries(spec.configFrom ?? {})) {
    const data = readable(input, metadata.namespace, secretName, key);
    const sample = samples[own(charm.options, option)?.type ?? 'string'];
    if (key !== undefined) single.push([option, data ? secretText(secretName, key, data[key] ?? '') : sample]);
    else if (data) whole.set(option, data);
  }
  return { fromSecrets: Object.fromEntries(single), whole };
}

function admitApplication(input: PlanInput, object: Application, model: Model): void {
  const { ledgers, kubernetes, architecture } = input;
  const { namespace = '', name } = object.metadata;
  const before = ledgers.named(namespace, name);
  const fetched = input.charms.get(object);
  if (!fetched || before?.removal) return;
  if (fetched instanceof Refusal) throw fetched;

  const modelUuid = ledgers.model(namespace)?.uuid ?? '';
  const revision = withResources(fetched, object.spec);
  const volumes = input.volumes.filter((volume) => ledgerOfVolume(volume)?.startsWith(`${namespace}.${name}.`));
  const passedOn = input.volumes.filter((volume) => formerOwnersOf(volume).includes(ownerId({ modelUuid, name })));
  const newcomer = { modelUuid, spec: object.spec, revision, volumes, passedOn };
  const former = before ? undefined : predecessorOf(ledgers, newcomer);
  const identity = before ?? {
    model: namespace,
    modelUuid,
    name,
    instance: former?.instance ?? sha256(name).slice(0, 8),
  };
  const { fromSecrets, whole } = configSources(input, object, revision.charm);
  const accepted = accept({
    application: object,
    identity,
    model: model.spec,
    revision,
    fromSecrets,
    before: before?.accepted,
    related: before && { links: ledgers.links(applicationKey(before)), charm: acceptedRevision(before).charm },
    kubernetes,
    // Whether pods restart depends on the spec alone, so any images will do.
    images: {
      agentImage: 'agent',
      architecture,
      charmBases: { default: 'base', images: {}, holdingNode: [] },
      mirrors: {},
      pullSecrets: [],
    },
  });
  const app = withAccepted(before ?? firstLedger(identity, accepted, object, former), accepted, revision);
  ledgers.put(withUserSecrets(ledgers, withPinnedOffers(ledgers, app), whole, values));
}

function checkAction(input: PlanInput, { metadata: { namespace = '' }, spec }: Action): void {
  const [name = ''] = spec.unit.split('/');
  const app = input.ledgers.named(namespace, name);
  if (!app) throw new Refusal('ApplicationNotFound', `there is no Application ${name} to run it`, 'waiting');
  const fromSecrets = mapValues(spec.paramsFrom ?? {}, ({ secretName, key }, parameter) => {
    const value = readable(input, namespace, secretName, key ?? parameter)?.[key ?? parameter];
    if (value !== undefined) return Buffer.from(value, 'base64').toString();
    throw new Refusal(
      'NotChecked',
      `Secret ${secretName} is not at hand, so its parameters were not checked`,
      'waiting',
    );
  });
  checkParams(acceptedRevision(app).charm, spec.name, spec.params ?? {}, fromSecrets);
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
    else if (error instanceof CharmError || error instanceof CommitRefused)
      obstacles.set(object, stalled('Invalid', error.message));
    else throw error;
  }
}

export function admitApplications(input: PlanInput, obstacles: Obstacles): void {
  const { world, ledgers } = input;
  for (const { metadata } of world.all('Model').filter((model) => !ledgers.model(model.metadata.name))) {
    const uuid = '00000000-0000-4000-8000-000000000000';
    ledgers.put({ kind: 'model', name: metadata.name, uuid, nextRelationId: 0, relations: [] });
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
