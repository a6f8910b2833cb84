/** What would be lost by adopting a model as it is. Each obstacle is a sentence with its fix. */
import { annotations, labels, podName } from '../../../api/names.ts';
import { own } from '../../../api/records.ts';
import { messageOf, someOf } from '../../../api/text.ts';
import { checkConfig } from '../../../charm/config.ts';
import { claimName, claimTemplateName } from '../../../workload/objects/names.ts';
import { instanceOf, requestedBytes } from '../../../workload/objects/statefulset.ts';
import { isRolledOut } from '../../../workload/readiness/pods.ts';
import { slotOfClaim } from '../../../workload/volumes/ownership.ts';
import { checkUploadSize } from '../../cluster/upload.ts';
import type { Dump, DumpedResource, DumpedUnit } from './dump.ts';
import { pendingHook } from './heard.ts';
import {
  type Adoptable,
  charmOrigin,
  claimsOf,
  containerOf,
  contentOf,
  identityOf,
  type JujuApplication,
  type JujuModel,
  leads,
  numberOf,
  resourcesInPods,
  volumeOf,
} from './juju-model.ts';

const again = 'let it finish, and dump again';

/** A dump does not say what is being removed, so that would come back to life. These hooks give it away. */
const removalHooks = ['relation-departed', 'relation-broken', 'storage-detaching', 'stop', 'remove'];

/** A retry counts as executing, so the status before it decides. */
export function isInError(unit: DumpedUnit): boolean {
  const statuses = [unit['agent-status'], ...unit['agent-status-history']].map(({ value }) => value);
  return pendingHook(unit) !== undefined && statuses.find((value) => value !== 'executing') === 'error';
}

function* unitObstacles({ marks }: JujuModel, { dumped, pods }: JujuApplication, unit: DumpedUnit): Iterable<string> {
  const pod = pods.find(({ metadata }) => metadata.name === podName(dumped.name, numberOf(unit)));
  const hook = pendingHook(unit)?.kind;
  // A stopped agent finishes nothing. What it was about to run is run in the new pod.
  const isBusy = !own(marks, unit.name) && !isInError(unit) && (hook || unit['agent-status'].value !== 'idle');
  if (pod?.status?.phase !== 'Running' || pod.metadata.deletionTimestamp)
    yield `the pod of ${unit.name} is not running: bring it back first`;
  else if (unit['uniter-state'].op === 'upgrade') yield `${unit.name} is being refreshed: ${again}`;
  else if (hook && removalHooks.includes(hook))
    yield `${unit.name} is in a removal, at its ${hook} hook: ${isInError(unit) ? 'resolve its error, ' : ''}${again}`;
  else if (isBusy) yield `${unit.name} was running ${hook ? `its ${hook} hook` : 'a task'}: ${again}`;
}

function* storageObstacles(model: JujuModel, { dumped, set, charm: { charm } }: Adoptable): Iterable<string> {
  const identity = identityOf(model.dump, set);
  const stores = Object.keys(charm.storage);
  const claims = claimsOf(model, set);
  for (const { metadata: { name } = {} } of set.spec?.volumeClaimTemplates ?? []) {
    if (!stores.some((store) => claimTemplateName(identity, store) === name))
      yield `${dumped.name} has the claim template ${name}, and a unit can have only one volume for each store of its charm`;
  }
  for (const store of stores) {
    for (const unit of dumped.units) {
      const name = claimName(identity, store, numberOf(unit));
      const claim = claims.find(({ metadata }) => metadata.name === name);
      if (!claim || claim.metadata.deletionTimestamp || !volumeOf(model, claim))
        yield `${unit.name} lacks a bound claim ${name} for its store ${store}: mend that first`;
    }
    const shapes = claims
      .filter((claim) => slotOfClaim(claim).store === store)
      .map((claim) => `${requestedBytes(claim)} ${claim.spec?.storageClassName}`);
    if (new Set(shapes).size > 1)
      yield `the claims of ${dumped.name}'s store ${store} differ in size or class: make them alike first`;
  }
}

function* charmObstacles({ dumped, charm, files }: Adoptable): Iterable<string> {
  const isLooseImage = (one: DumpedResource) =>
    one['application-revision'].type !== 'file' && !containerOf(charm, one.name);
  const inPods = resourcesInPods(dumped, charm);
  if (inPods.some(isLooseImage) && dumped.resources.filter(isLooseImage).length > 1)
    yield `${dumped.name} has several images that no container runs, and an attached one cannot be told from the rest: go back to Charmhub's`;
  for (const { name } of inPods.filter(({ name }) => !own(files, name)))
    yield `only Juju's controller has ${dumped.name}'s resource ${name}: run \`juju exec -u ${dumped.name}/0 resource-get ${name}\``;
  for (const { name } of inPods.filter(isLooseImage)) {
    if (/^password: (?!""$)/m.test(own(files, name)?.bytes.toString() ?? ''))
      yield `${dumped.name}'s image ${name} has a login, which its charm would no longer get: attach one that needs none`;
  }
  try {
    checkConfig(charm.charm, dumped.settings);
    for (const { bytes } of [...(charmOrigin(dumped).isLocal ? [charm] : []), ...Object.values(files)])
      checkUploadSize(bytes.length, 'Charmhub');
  } catch (error) {
    yield `${dumped.name} cannot be carried: ${messageOf(error)}`;
  }
}

function applicationObstacles(model: JujuModel, app: JujuApplication): string[] {
  const { dumped, set, charm } = app;
  const { name, units, offers } = dumped;
  if (!set?.spec?.template.spec?.containers.some((container) => container.name === 'charm') || !instanceOf(set))
    return [`${name} has no StatefulSet of a sidecar charm: if it is a pod-spec charm, replace or remove it`];
  const numbers = units.map(numberOf).sort((a, b) => a - b);
  const isScaled = [dumped['desired-scale'], set.spec.replicas].every((scale) => scale === units.length);
  if (!isScaled || numbers.some((number, index) => number !== index)) return [`${name} is being scaled: ${again}`];
  if (units.length === 0) return [`${name} has no pod to read its charm from: scale it to 1, or remove it`];
  if (!isRolledOut(set)) return [`${name} is being refreshed: ${again}`];
  const isStopped = units.some((unit) => own(model.marks, unit.name));
  const settle = `${isStopped ? 'undo, ' : ''}${units.some(isInError) ? 'resolve its errors, ' : ''}${again}`;
  const ofUnits = units.flatMap((unit) => [...unitObstacles(model, app, unit)]);
  if (!charm)
    return ofUnits.length > 0 ? ofUnits : [`no pod of ${name} has its charm, so a refresh is under way: ${again}`];
  return [
    ...ofUnits,
    ...(units.length > 1 && units.filter(leads).length !== 1 ? [`${name} was changing its leader: ${settle}`] : []),
    ...offers.map((offer) => `${name} is offered as ${offer['offer-name']}: run \`juju remove-offer\` first`),
    ...storageObstacles(model, { ...app, set, charm }),
    ...charmObstacles({ ...app, set, charm }),
  ];
}

/** `juju disable-command` does not stop a user from adding or updating a secret, but its content shows up here. */
export function* lateSecrets({ dump, secrets }: Pick<JujuModel, 'dump' | 'secrets'>): Iterable<string> {
  const listed = dump.secrets.flatMap(({ revisions }) => revisions.map((one) => one['value-ref']?.['revision-id']));
  for (const { metadata } of secrets) {
    if (metadata.labels?.[labels.createdBy] === dump.config.uuid && !listed.includes(metadata.name))
      yield `the dump lacks the user secret's revision in Secret ${metadata.name}: dump again, or delete that if Juju no longer has it`;
  }
}

const proxyKeys = ['http-proxy', 'https-proxy', 'juju-http-proxy', 'juju-https-proxy'] as const;

function* modelObstacles(model: JujuModel): Iterable<string> {
  const { dump } = model;
  for (const { name } of dump['remote-applications'])
    yield `${name} is in another model, which stays with Juju: remove its relations, and then \`juju remove-saas ${name}\``;
  for (const { id, name } of dump.actions.filter(({ status }) => /^(pending|running|aborting)$/.test(status)))
    yield `task ${id}, ${name}, has not finished: wait for it or cancel it, and dump again`;
  const unread = (isInNamespace: boolean) =>
    dump.secrets
      .filter(({ revisions }) =>
        revisions.some(
          (one) => !contentOf(model, one) && (one['value-ref']?.['backend-id'] === dump.config.uuid) === isInNamespace,
        ),
      )
      .map(({ id }) => id);
  const [elsewhere, gone] = [unread(false), unread(true)];
  if (elsewhere.length > 0)
    yield `secrets are in another back end (${someOf(elsewhere)}): run \`juju model-config secret-backend=auto\`, let Juju move them, and dump again`;
  if (gone.length > 0)
    yield `the namespace lacks revisions of secrets that the dump lists (${someOf(gone)}): dump again`;
  yield* lateSecrets(model);
  if (dump.secrets.some(({ owner, revisions }) => owner.startsWith('model-') && revisions.some((one) => one.content)))
    yield "user secrets are in Juju's database, where a late update would go unnoticed: run `juju model-config secret-backend=auto`, let Juju move them, and dump again";
  const proxies = proxyKeys.filter((key) => dump.config[key]);
  if (proxies.length > 0)
    yield `charms take their proxy from Hookline's chart: set its proxy values, and run \`juju model-config --reset ${proxies.join()}\``;
  if (model.jujuUsers.includes(model.ownUser))
    yield `Juju's controller acts as ${model.ownUser}, which will be locked out: run this as another administrator`;
  if (model.jujuUsers.length === 0)
    yield "it is not known which Kubernetes user Juju's controller acts as, so it cannot be kept out: name it with --juju-user";
}

export const obstaclesTo = (model: JujuModel): string[] => [
  ...model.applications.flatMap((app) => applicationObstacles(model, app)),
  ...modelObstacles(model),
];

/** Throws unless Juju refuses its users' changes, which no dump taken before them could hold. */
export function checkFrozen({ blocks, config: { name } }: Dump): void {
  if (!Object.hasOwn(blocks, 'all-changes'))
    throw new Error(
      `a change to ${name} after its last dump would be lost: run \`juju disable-command -m ${name} all\`, and dump again`,
    );
}

/** Throws unless the dump is of the Juju model in this namespace. */
export function checkSameModel({ dump: { config }, namespace }: Pick<JujuModel, 'dump' | 'namespace'>): void {
  const { name, annotations: notes } = namespace.metadata;
  const uuid = notes?.[annotations.modelId];
  if (!uuid) throw new Error(`namespace ${name} is not a Juju model's: check the kubeconfig's context`);
  if (uuid !== config.uuid)
    throw new Error(`the dump is of another model ${name}: its UUID is ${config.uuid}, and the namespace's is ${uuid}`);
}
