/** The part of a removal that deletes what a trusted charm has created, and names what stays. */
import type { KubeObject, OwnerReference } from '../../../api/kubernetes.ts';
import { leftBehindEvent } from '../../../api/names.ts';
import { messageOf, plural, someOf } from '../../../api/text.ts';
import { earliest, type Verdict, waiting } from '../../../api/verdict.ts';
import { hasCode, isConflict } from '../../../kube/errors.ts';
import { serviceAccounts } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationLedger, applicationKey, type RemovalProgress } from '../../../lifecycle/ledger/ledger.ts';
import { deadline } from '../../../lifecycle/removal/policy.ts';
import {
  type CreationPlan,
  describeLeft,
  describeObject,
  existsSince,
  type Leftover,
  ownersAbove,
  planCreations,
} from '../../../workload/creations/plan.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator } from '../../context.ts';
import { allChildren } from './children.ts';
import { confirmDecision } from './confirm.ts';
import { bindingsFor, type Creation, findCreations, findWebhooks, type Search } from './creations-search.ts';
import type { Target } from './target.ts';
import { heldByForeignFinalizer, removingVerdict } from './teardown-status.ts';
import { claimsOf } from './volumes.ts';

/** An application whose name is taken never got that ServiceAccount, and must not act as it. */
async function isAccountAnothers(op: Operator, app: ApplicationLedger): Promise<boolean> {
  const ref = { namespace: app.model, name: app.name };
  const account = op.cluster.serviceAccounts.get(ref) ?? (await op.kube.get(serviceAccounts, ref));
  return account !== undefined && !isLabelledFor(app, account);
}

/** Gives false if the API server does not allow the write. An admission policy refuses with a 422. */
async function isAllowed(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (hasCode(error, 403, 422)) return false;
    throw error;
  }
}

const remove = (op: Operator, { object: { metadata }, resource, as }: Creation): Promise<boolean> =>
  isAllowed(op.kube.remove(resource, metadata, { as, uid: metadata.uid }));

function setOwners(op: Operator, { object, resource, as }: Creation, owners: OwnerReference[]): Promise<boolean> {
  const metadata = { ownerReferences: owners, resourceVersion: object.metadata.resourceVersion };
  return isAllowed(op.kube.patch(resource, object.metadata, { metadata }, as));
}

/** A webhook that fails closed would refuse the rest of the removal once its pods stop answering, so it goes first. */
export async function deleteWebhooks(op: Operator, app: ApplicationLedger): Promise<void> {
  if (await isAccountAnothers(op, app)) return;
  await together((await findWebhooks(op, app)).map((webhook) => remove(op, webhook)));
}

async function survey(op: Operator, target: Target, app: ApplicationLedger): Promise<Search & CreationPlan> {
  const search = await findCreations(op, app);
  const children = [...allChildren(op, app).map(({ object }) => object), ...claimsOf(op, app)];
  const plan = planCreations({
    app,
    storage: app.removal?.storage,
    namespaceTerminating: target.namespaceTerminating,
    created: search.found.map(({ object }) => object),
    bystanders: search.bystanders.map(({ object }) => object),
    since: existsSince(target.object, op.ledgerStore.createdAt(app)),
    children: new Set(children.map(({ metadata }) => metadata.uid)),
    bindings: await bindingsFor(op, search.found),
    models: op.cluster.models.list().map(({ metadata }) => metadata.name),
    hasNamesake: op.cluster.applications
      .list()
      .some(({ metadata }) => metadata.name === app.name && metadata.namespace !== app.model),
  });
  return { ...search, ...plan };
}

interface Outcome {
  /** What is to go, and is still there. */
  pending: KubeObject[];
  left: Leftover[];
  unseen: string[];
  /** Under force, the error that was passed over. */
  problem?: string;
}

/** Under force an error is noted, and all else is still tried. */
async function deleteCreations(op: Operator, target: Target, app: ApplicationLedger): Promise<Outcome> {
  const outcome: Outcome = { pending: [], left: [], unseen: [] };
  const forbidden = new Set<string | undefined>();
  const passOver = (error: unknown) => {
    if (!target.policy.force || isConflict(error)) throw error;
    outcome.problem ??= messageOf(error);
  };
  const look = async () => {
    const plan = await survey(op, target, app);
    const refused = plan.doomed.filter(({ metadata }) => forbidden.has(metadata.uid));
    outcome.pending = plan.doomed.filter((object) => !refused.includes(object));
    outcome.left = [...plan.left, ...refused.map((object): Leftover => ({ object, why: 'forbidden' }))];
    outcome.unseen = plan.unseen;
    return plan;
  };
  try {
    if (await isAccountAnothers(op, app)) return outcome;
    const { found, bystanders, doomed, rescued } = await look();
    const due = found.filter(({ object }) => doomed.includes(object) && !object.metadata.deletionTimestamp);
    if (due.length === 0 && rescued.length === 0) return outcome;
    // Even what holds no data may take data with it.
    if (app.removal?.storage === 'Destroy') await confirmDecision(op, target, app);
    // Nothing is deleted before all that stays is safe, not even under force.
    const rescues = [...found, ...bystanders].map(async (creation) => {
      const rescue = rescued.find(({ object }) => object === creation.object);
      if (!rescue || (await setOwners(op, creation, rescue.owners))) return;
      for (const uid of ownersAbove(
        creation.object,
        [...found, ...bystanders].map(({ object }) => object),
      ))
        forbidden.add(uid);
    });
    await together(rescues);
    const deletions = due.map(async (creation) => {
      const { uid } = creation.object.metadata;
      if (!forbidden.has(uid) && !(await remove(op, creation))) forbidden.add(uid);
    });
    await together(deletions).catch(passOver);
    await look();
  } catch (error) {
    passOver(error);
  }
  return outcome;
}

/** Writes the Events before the removal goes on, since `hookline remove` reads them as soon as it has ended. */
async function report(op: Operator, target: Target, app: ApplicationLedger, outcome: Outcome): Promise<void> {
  const { pending, left, unseen, problem } = outcome;
  const lines = describeLeft(app, [...left, ...pending.map((object): Leftover => ({ object, why: 'abandoned' }))]);
  // A charm with only ClusterRoles was never allowed most kinds, and a namespace takes its own with it.
  const { trust, formerTrust } = app.accepted;
  if (unseen.length > 0 && (trust !== 'None' || formerTrust) && !target.namespaceTerminating)
    lines.push(
      `more may be left behind, as ${plural(unseen.length, 'kind')} could not be listed: ${someOf(unseen, 8)}`,
    );
  if (problem) lines.push(`more may be left behind, as force passed over an error: ${problem}`);
  if (lines.length === 0) return;
  op.log.info({ model: app.model, application: app.name, lines }, 'objects left behind');
  const subject = target.object ?? target.model;
  if (subject) for (const line of lines) op.events.record(subject, 'Normal', leftBehindEvent, line);
  await op.events.flush();
}

/** Nothing watches these objects, and a look is dozens of lists. So it looks less often the longer it has waited. */
const nextLook = (since: number, now: number): number => now + Math.min(Math.max((now - since) / 2, 500), 30_000);

/** Returns what it waits for, or undefined once it has stored that it is done. It has a timeout as any step has. */
export async function clearCreations(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
  removal: RemovalProgress,
): Promise<Verdict | undefined> {
  const outcome = await deleteCreations(op, target, app);
  const { pending, problem } = outcome;
  const until = deadline({ since: removal.stepSince, forcedAt: removal.forcedAt }, target.policy);
  if ((pending.length > 0 || problem) && op.now() < (until ?? Infinity)) {
    const names = someOf(pending.map((object) => describeObject(app, object)));
    const cause = problem ? waiting('Retrying', problem) : heldByForeignFinalizer(pending);
    const verdict = removingVerdict(op, app, target.policy, `what its charm created${names && ` (${names})`}`, cause);
    return { ...verdict, recheckAt: earliest([until, nextLook(removal.stepSince, op.now())]) };
  }
  await report(op, target, app, outcome);
  await op.ledgerStore.update(applicationKey(app), (before) => ({
    ...before,
    removal: { ...removal, creationsCleared: true, stepSince: op.now() },
  }));
  return undefined;
}
