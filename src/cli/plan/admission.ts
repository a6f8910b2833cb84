/** Takes a world's specs into a copy of the ledgers, by the operator's own rules. No I/O. */

import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { sha256 } from '../../api/digest.ts';
import type { KubeObject, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { labels } from '../../api/names.ts';
import { Refusal, stalled, type Verdict, waiting } from '../../api/verdict.ts';
import { checkParams } from '../../charm/actions.ts';
import { type Charm, CharmError } from '../../charm/charm.ts';
import type { Books } from '../../lifecycle/books.ts';
import { CommitRefused } from '../../lifecycle/commit-refused.ts';
import { withPinnedOffers } from '../../lifecycle/consent.ts';
import { acceptedRevision, applicationKey } from '../../lifecycle/ledger.ts';
import { mapValues, own } from '../../lifecycle/records.ts';
import { planRelations } from '../../lifecycle/relation-plan.ts';
import { withUserSecrets } from '../../lifecycle/user-secrets.ts';
import { inline, type Values } from '../../lifecycle/values.ts';
import { firstLedger, withAccepted } from '../../operator/application/spec.ts';
import { accept } from '../../workload/acceptance.ts';
import { predecessorOf } from '../../workload/predecessor.ts';
import { withResources } from '../../workload/resources.ts';
import { secretText } from '../../workload/secret-text.ts';
import { formerOwnersOf, ledgerOfVolume, ownerId } from '../../workload/volumes.ts';
import type { Charms } from './charms.ts';
import type { World } from './world.ts';

export interface Stage {
  world: World;
  /** Changed in place. */
  books: Books;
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
function readable({ world, offline }: Stage, namespace: string | undefined, name: string, key?: string) {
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

function configSources(stage: Stage, { metadata, spec }: Application, charm: Charm) {
  const single: [string, string][] = [];
  const whole = new Map<string, Record<string, string>>();
  for (const [option, { secretName, key }] of Object.entries(spec.configFrom ?? {})) {
    const data = readable(stage, metadata.namespace, secretName, key);
    const sample = samples[own(charm.options, option)?.type ?? 'string'];
    if (key !== undefined) single.push([option, data ? secretText(secretName, key, data[key] ?? '') : sample]);
    else if (data) whole.set(option, data);
  }
  return { fromSecrets: Object.fromEntries(single), whole };
}

function admitApplication(stage: Stage, object: Application, model: Model): void {
  const { books, kubernetes, architecture } = stage;
  const { namespace = '', name } = object.metadata;
  const before = books.named(namespace, name);
  const fetched = stage.charms.get(object);
  if (!fetched || before?.removal) return;
  if (fetched instanceof Refusal) throw fetched;

  const modelUuid = books.model(namespace)?.uuid ?? '';
  const revision = withResources(fetched, object.spec);
  const volumes = stage.volumes.filter((volume) => ledgerOfVolume(volume)?.startsWith(`${namespace}.${name}.`));
  const passedOn = stage.volumes.filter((volume) => formerOwnersOf(volume).includes(ownerId({ modelUuid, name })));
  const newcomer = { modelUuid, spec: object.spec, revision, volumes, passedOn };
  const former = before ? undefined : predecessorOf(books, newcomer);
  const identity = before ?? {
    model: namespace,
    modelUuid,
    name,
    instance: former?.instance ?? sha256(name).slice(0, 8),
  };
  const { fromSecrets, whole } = configSources(stage, object, revision.charm);
  const accepted = accept({
    application: object,
    identity,
    model: model.spec,
    revision,
    fromSecrets,
    before: before?.accepted,
    related: before && { links: books.links(applicationKey(before)), charm: acceptedRevision(before).charm },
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
  books.put(withUserSecrets(books, withPinnedOffers(books, app), whole, values));
}

function checkAction(stage: Stage, { metadata: { namespace = '' }, spec }: Action): void {
  const [name = ''] = spec.unit.split('/');
  const app = stage.books.named(namespace, name);
  if (!app) throw new Refusal('ApplicationNotFound', `there is no Application ${name} to run it`, 'waiting');
  const fromSecrets = mapValues(spec.paramsFrom ?? {}, ({ secretName, key }, parameter) => {
    const value = readable(stage, namespace, secretName, key ?? parameter)?.[key ?? parameter];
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
export function relate({ world, books, now }: Stage, obstacles?: Obstacles): boolean {
  let changed = false;
  for (const ledger of books.models()) {
    const model = world.get('Model', { name: ledger.name });
    const objects = world.all('Relation').filter(({ metadata }) => metadata.namespace === ledger.name);
    const plan = planRelations({
      books,
      ledger,
      objects,
      removal: model?.spec.removal,
      closed: model?.metadata.deletionTimestamp !== undefined,
      namespaceTerminating: false,
      absence: (namespace, name) => (world.get('Application', { namespace, name }) ? 'failed' : 'missing'),
      now,
    });
    books.put(plan.ledger);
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

export function admitApplications(stage: Stage, obstacles: Obstacles): void {
  const { world, books } = stage;
  for (const { metadata } of world.all('Model').filter((model) => !books.model(model.metadata.name))) {
    const uuid = '00000000-0000-4000-8000-000000000000';
    books.put({ kind: 'model', name: metadata.name, uuid, nextRelationId: 0, relations: [] });
  }
  for (const app of books.models().flatMap(({ name }) => books.applicationsIn(name)))
    books.put(withPinnedOffers(books, app));
  for (const object of world.all('Application').filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const { namespace: name = '' } = object.metadata;
    const model = world.get('Model', { name });
    obstacles.delete(object);
    if (model) noting(obstacles, object, () => admitApplication(stage, object, model));
    else obstacles.set(object, waiting('ModelNotFound', `nothing runs until Model ${name} exists`));
  }
}

export function admit(stage: Stage): Obstacles {
  const obstacles: Obstacles = new Map();
  admitApplications(stage, obstacles);
  while (relate(stage, obstacles));
  for (const action of stage.world.all('Action')) noting(obstacles, action, () => checkAction(stage, action));
  return obstacles;
}
