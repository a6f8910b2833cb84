/** The Application reconciler: a thin pass that picks a path, and always ends by writing status. */

import type { Application } from '../../../api/application.ts';
import { podName } from '../../../api/names.ts';
import { isPaused } from '../../../api/paused.ts';
import { allOf, alongside, earliest, type Verdict, waiting } from '../../../api/verdict.ts';
import { applications } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { withPinnedOffers } from '../../../lifecycle/relations/consent.ts';
import { unitNumbers } from '../../../lifecycle/scaling/roster.ts';
import { isTerminating, type Operator, type RecheckAt, type View } from '../../context.ts';
import { keyOf, refOf } from '../../state/cluster.ts';
import { isEarlierModels } from '../../state/tenancy.ts';
import { policyFor } from '../../state/unit-context.ts';
import { ledgerMissing } from '../../status/losses.ts';
import { modelNotFound, withStalledCause } from '../../status/stalls.ts';
import { allowDeletion, holdDeletion } from '../finalizers.ts';
import { recordSpecOutcome } from '../relation/plan.ts';
import { reconcileUnit } from '../unit/reconcile.ts';
import { assess, statusFields } from './assess.ts';
import { converge } from './converge.ts';
import { lossOf, lossVerdict, writeOff } from './lost-ledger.ts';
import { revokeRights } from './rights.ts';
import type { Target } from './target.ts';
import { tearDown } from './teardown.ts';
import { filesKey } from './uploads.ts';
import { deletionWarning } from './volumes.ts';

function targetFor(view: View, key: string): Target {
  const { namespace, name } = refOf(key);
  const object = view.cluster.applications.get({ namespace, name });
  const model = view.cluster.models.get({ name: namespace });
  const modelLedger = view.ledgers.model(namespace);
  return {
    key,
    namespace,
    name,
    object,
    model,
    modelLedger,
    policy: policyFor(view, { model: namespace, name }),
    paused: isPaused(object) || isPaused(model) || (modelLedger !== undefined && isEarlierModels(view, modelLedger)),
    namespaceTerminating: isTerminating(view, namespace),
  };
}

const pausedVerdict = waiting(
  'Paused',
  'paused: no hooks, repairs or leader changes until spec.paused and the hookline.dev/paused annotation are unset, here and on the Model',
);

const waitingForModel = (name: string): Verdict =>
  waiting('ModelNotReady', `waiting for Model ${name}; see its status`);

/** Brings one application in line and returns its verdict. Undefined if it does not exist, or is now fully removed. */
async function syncApplication(op: Operator, target: Target): Promise<Verdict | undefined> {
  const { object, model, modelLedger, policy, namespaceTerminating } = target;
  const app = op.ledgers.named(target.namespace, target.name);
  const leaving = Boolean(
    object?.metadata.deletionTimestamp ||
      app?.removal ||
      modelLedger?.dying ||
      ((object ?? app) && namespaceTerminating),
  );
  // Leave the applications of an earlier Model of this name alone, unless the Model is being deleted. They are then
  // removed, and `paused` keeps their pods from starting.
  if (modelLedger && !modelLedger.dying && isEarlierModels(op, modelLedger))
    return object && !object.metadata.deletionTimestamp ? waitingForModel(target.namespace) : undefined;
  const loss = app ? undefined : lossOf(op, target.namespace, target.name);
  if (loss && leaving && (policy.force || namespaceTerminating))
    return tearDown(op, target, applicationKey(await writeOff(op, target, loss)));
  const lost = loss && lossVerdict(op, loss);
  // Pin offers even while paused, or an offered model name could pass to a new tenant in the meantime.
  if (app) await op.ledgerStore.update(applicationKey(app), (before) => withPinnedOffers(op.ledgers, before));
  if (leaving || target.paused || !object) await revokeRights(op, target);
  if (leaving && !lost) {
    if (app && target.paused && !policy.force && !namespaceTerminating) return pausedVerdict;
    return app && tearDown(op, target, applicationKey(app));
  }
  if (!object) return undefined;
  if (!model) return modelNotFound(target.namespace);
  if (target.paused) return alongside(pausedVerdict, [lost, app && (await assess(op, target, app))]);
  if (lost) return lost;
  if (!modelLedger && app) return ledgerMissing(op, `model.${target.namespace}`);
  if (!modelLedger) return waitingForModel(target.namespace);
  if (!app && model.metadata.deletionTimestamp)
    return waiting('ModelRemoved', `Model ${target.namespace} is being deleted, and starts nothing new`);

  await holdDeletion(op.kube, applications, object);
  const { obstacle, isRefused, recheckAt } = await converge(op, target);
  const converged = op.ledgers.named(target.namespace, target.name);
  const state = converged && (await assess(op, target, converged));
  // While the new spec is not in force, the old one's problems are shown in the message but do not decide the verdict.
  const own = obstacle && isRefused ? alongside(obstacle, [state]) : (allOf([obstacle, state]) ?? state);
  const verdict = own && withStalledCause(op, object, own);
  const warning = converged && deletionWarning(op, converged);
  if (warning) op.events.recordOnce(object, 'Warning', 'StorageDeleting', warning);
  const message = warning ? `${verdict?.message}; warning: ${warning}` : (verdict?.message ?? '');
  return verdict && { ...verdict, message, recheckAt: earliest([verdict.recheckAt, recheckAt]) };
}

function writeStatus(op: Operator, target: Target, object: Application, verdict: Verdict): Promise<RecheckAt> {
  const { namespace, name } = target;
  const app = op.ledgers.named(namespace, name);
  const units = (app ? unitNumbers(app) : []).map((number) => keyOf(namespace, podName(name, number)));
  // Update the Units' status before the Application becomes Ready or Stalled, since whoever waits for that reads them
  // next.
  const beforeEnding = () => together(units.map((unit) => reconcileUnit(op, unit, 'now')));
  return op.statuses.write(applications, object, statusFields(op, target, app), verdict, { beforeEnding });
}

export async function reconcileApplication(op: Operator, key: string): Promise<RecheckAt> {
  const target = targetFor(op, key);
  const { object } = target;
  const report = async (verdict: Verdict) => {
    if (!object) return verdict.recheckAt;
    recordSpecOutcome(op, object, verdict);
    return writeStatus(op, target, object, verdict);
  };
  const verdict = await op.statuses.reporting(() => syncApplication(op, target), report);
  if (verdict) return report(verdict);

  op.downloads.forget(key);
  op.downloads.forget(filesKey(key));
  op.triedSpecs.forget(key);
  const latest = op.cluster.applications.get(target);
  if (latest && latest.metadata.uid === object?.metadata.uid && object?.metadata.deletionTimestamp) {
    await allowDeletion(op.kube, applications, latest);
  }
  return undefined;
}
