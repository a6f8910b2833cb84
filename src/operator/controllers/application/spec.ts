/** Gathers what the spec planner needs, and makes its writes. */
import { randomBytes } from 'node:crypto';
import type { Application } from '../../../api/application.ts';
import { sameJson } from '../../../api/digest.ts';
import type { Model } from '../../../api/model.ts';
import { someOf } from '../../../api/text.ts';
import { Refusal, unlessRefused } from '../../../api/verdict.ts';
import { CharmError } from '../../../charm/charm.ts';
import { type ApplicationLedger, applicationKey, type Revision } from '../../../lifecycle/ledger/ledger.ts';
import { valuesIn } from '../../../lifecycle/ledger/values.ts';
import { missingNumbers } from '../../../lifecycle/scaling/roster.ts';
import { podSources } from '../../../workload/objects/copies.ts';
import type { Identity } from '../../../workload/objects/names.ts';
import { identify, planRefused, planSpec, type SpecInputs } from '../../../workload/spec/plan.ts';
import { awaitSources } from '../../../workload/spec/pod.ts';
import { withResources } from '../../../workload/spec/resources.ts';
import { configSources } from '../../../workload/spec/secret-refs.ts';
import { ownerId } from '../../../workload/volumes/ownership.ts';
import { leftBehind } from '../../../workload/volumes/predecessor.ts';
import { recordsOf, withFirstRecords } from '../../../workload/volumes/records.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { secretsIn, sourcesIn } from '../../state/readable-secrets.ts';
import { checkMayStart } from '../../status/open-ledgers.ts';
import { checkImports } from './attach.ts';
import { loadCharm } from './charm-loader.ts';
import { ensureChildren } from './children.ts';
import { confirmCurrent } from './confirm.ts';
import { loadFiles } from './uploads.ts';

/** An Application, its Model, and the UUID in the Model's ledger. */
export type Specs = Pick<SpecInputs, 'object' | 'model' | 'modelUuid'>;

function specInputs(view: View, specs: Specs, revision: Revision): SpecInputs {
  const {
    metadata: { namespace = '', name },
    spec,
  } = specs.object;
  const readable = secretsIn(view, namespace);
  awaitSources(podSources(spec.pod), sourcesIn(view, namespace));
  return {
    ...specs,
    ledgers: view.ledgers,
    revision,
    sources: configSources(readable, spec),
    readable,
    volumes: view.cluster.volumes.by('application', keyOf(namespace, name)),
    passedOn: view.cluster.volumes.by('formerOwner', ownerId({ modelUuid: specs.modelUuid, name })),
    kubernetes: view.kubernetesVersion,
    images: view.images,
    admission: {
      quotas: view.cluster.resourceQuotas.by('namespace', namespace),
      limitRanges: view.cluster.limitRanges.by('namespace', namespace),
      hasPods: view.cluster.pods.count('application', keyOf(namespace, name)) > 0,
    },
    newTicketKey: () => randomBytes(24).toString('base64url'),
    now: view.now(),
  };
}

/** Refuses a file resource whose address is not allowed. The file itself is fetched only when a hook asks for it. */
async function checkFileAddresses(op: Operator, { spec }: Application): Promise<void> {
  for (const [name, { url, sha256 = '' }] of Object.entries(spec.resources ?? {})) {
    try {
      if (url) await op.charms.resolve({ url, sha256 });
    } catch (error) {
      throw error instanceof CharmError ? new Refusal('InvalidResource', `resource ${name}: ${error.message}`) : error;
    }
  }
}

const rightsOf = ({ accepted }: ApplicationLedger) => [accepted.trust, accepted.clusterRoles];

/** Binds changed rights before the write that sets off `config-changed`, where a charm first tries them. */
async function bindNewRights(op: Operator, before: ApplicationLedger, after: ApplicationLedger): Promise<void> {
  if (sameJson(rightsOf(before), rightsOf(after))) return;
  // Ignore a refusal here. A later step of the same pass meets it again and reports it.
  await unlessRefused(async () => void (await ensureChildren(op, after)));
}

/** Says in an Event what became of the volumes that an earlier application of this name left. */
function reportStart(op: Operator, inputs: SpecInputs, former: ApplicationLedger | undefined): void {
  const { object } = inputs;
  if (former) {
    const owned = op.cluster.volumes.by('ledger', applicationKey(former));
    const names = recordsOf(withFirstRecords(former, owned)).map(({ name }) => name);
    const message = `took back its secrets and its released volumes: ${someOf(names, 20)}`;
    op.events.record(object, 'Normal', 'VolumesReturned', message);
    return;
  }
  const left = leftBehind(inputs).map(({ metadata }) => metadata.name);
  if (left.length === 0 || Object.values(object.spec.storage ?? {}).some(({ volumes }) => volumes?.length)) return;
  const message = `starts empty beside the volumes of another charm or an earlier model: ${someOf(left, 20)}`;
  op.events.record(object, 'Warning', 'StartedEmpty', message);
}

/**
 * Plans the spec under the application's lock, and makes the writes. `seen` is the ledger from before the lock was
 * taken.
 */
function store(
  op: Operator,
  inputs: SpecInputs,
  identity: Identity,
  seen: ApplicationLedger | undefined,
): Promise<void> {
  const key = applicationKey(identity);
  return op.ledgerStore.transaction(key, async (tx) => {
    const before = op.ledgers.application(key);
    // The application was removed, or its ledger swept, in the meantime. That change starts another pass.
    if (before?.gone !== seen?.gone || (seen && !before)) return;
    const values = await op.values.draft(key, []);
    const { app, writes } = planSpec(inputs, identity, values);
    if (writes.length === 0) return;
    if (before) await confirmCurrent(op, inputs.object, inputs.model);
    if (before && !before.gone) await bindNewRights(op, before, app);
    await values.save(valuesIn(app));
    await tx.apply(writes);
    if (!before || before.gone) reportStart(op, inputs, before);
  });
}

async function acceptWhole(op: Operator, specs: Specs): Promise<void> {
  const { object } = specs;
  const loaded = await loadCharm(op, object);
  const files = await loadFiles(op, object, loaded.revision);
  const revision = withResources(loaded.revision, object.spec, files.values);
  checkMayStart(op, object, revision);
  await checkFileAddresses(op, object);
  const inputs = specInputs(op, specs, revision);
  const identity = identify(inputs);
  const key = applicationKey(identity);
  const seen = op.ledgers.application(key);
  const trial = async () => planSpec(inputs, identity, await op.values.draft(key, [])).app;

  // Check imports before the first ledger is stored. After that, the application can no longer continue its
  // predecessor.
  if (!seen && leftBehind(inputs).length + inputs.passedOn.length > 0) {
    const app = await trial();
    await checkImports(op, app, missingNumbers(app));
  }
  const unstored = [...(loaded.unstored ? [loaded.unstored] : []), ...files.unstored];
  if (unstored.length === 0) return store(op, inputs, identity, seen);
  // Try the spec first, so that a refused one stores no charm or file.
  await trial();
  await op.values.storeAhead(key, unstored, () => store(op, inputs, identity, seen));
}

async function withdraw(op: Operator, object: Application, model: Model): Promise<void> {
  const app = op.ledgers.named(model.metadata.name, object.metadata.name);
  if (!app) return;
  await op.ledgerStore.update(applicationKey(app), async (before) => {
    const after = planRefused(before, { ledgers: op.ledgers, object, model, readable: secretsIn(op, app.model) });
    if (after === before) return before;
    await confirmCurrent(op, object, model);
    await bindNewRights(op, before, after);
    return after;
  });
}

/**
 * Accepts the spec, or throws a Refusal. Even then it takes away the rights, offers and grants that the spec or
 * Model no longer gives.
 */
export async function acceptSpec(op: Operator, specs: Specs): Promise<void> {
  try {
    await acceptWhole(op, specs);
  } catch (error) {
    await withdraw(op, specs.object, specs.model);
    throw error;
  }
}
