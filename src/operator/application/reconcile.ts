/** The Application reconciler: a thin pass that picks a path, and always ends by writing status. */

import type { Application } from '../../api/application.ts';
import { podName } from '../../api/names.ts';
import { allOf, alongside, earliest, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import { applications } from '../../kube/resources.ts';
import { withPinnedOffers } from '../../lifecycle/consent.ts';
import { applicationKey } from '../../lifecycle/ledger.ts';
import { unitNumbers } from '../../lifecycle/roster.ts';
import { policyFor } from '../agents/scene.ts';
import { keyOf, refOf } from '../cluster.ts';
import { isPaused, isTerminating, type Operator, type RecheckAt } from '../context.ts';
import { allowDeletion, holdDeletion } from '../finalizers.ts';
import { ledgerMissing } from '../losses.ts';
import { modelNotFound, withStalledCause } from '../stalls.ts';
import { reconcileUnit } from '../unit.ts';
import { assess, statusFields } from './assess.ts';
import { together } from './children.ts';
import { converge } from './converge.ts';
import { lossOf, lossVerdict, writeOff } from './lost-ledger.ts';
import { revokeRights } from './rights.ts';
import type { Target } from './target.ts';
import { tearDown } from './teardown.ts';
import { deletionWarning } from './volumes.ts';

function targetFor(op: Operator, key: string): Target {
  const { namespace, name } = refOf(key);
  const object = op.cluster.applications.get({ namespace, name });
  const model = op.cluster.models.get({ name: namespace });
  return {
    key,
    namespace,
    name,
    object,
    model,
    modelLedger: op.books.model(namespace),
    policy: policyFor(op, { model: namespace, name }),
    paused: isPaused(object) || isPaused(model),
    namespaceTerminating: isTerminating(op, namespace),
  };
}

const pausedVerdict = waiting(
  'Paused',
  'paused: no hooks, repairs or leader changes until spec.paused and the hookline.dev/paused annotation are unset, here and on the Model',
);

/** Undefined when there is nothing of this application, or nothing left. */
async function steps(op: Operator, target: Target): Promise<Verdict | undefined> {
  const { object, model, modelLedger, policy, namespaceTerminating } = target;
  const app = op.books.named(target.namespace, target.name);
  const leaving = Boolean(
    object?.metadata.deletionTimestamp ||
      app?.removal ||
      modelLedger?.dying ||
      ((object ?? app) && namespaceTerminating),
  );
  const loss = app ? undefined : lossOf(op, target.namespace, target.name);
  if (loss && leaving && (policy.force || namespaceTerminating))
    return tearDown(op, target, applicationKey(await writeOff(op, target, loss)));
  const lost = loss && lossVerdict(op, loss);
  // Paused too, or the name could pass to a new tenant in the meantime.
  if (app) await op.ledgers.update(applicationKey(app), (before) => withPinnedOffers(op.books, before));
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
  if (!modelLedger) return waiting('ModelNotReady', `waiting for Model ${target.namespace}; see its status`);
  if (!app && model.metadata.deletionTimestamp)
    return waiting('ModelRemoved', `Model ${target.namespace} is being deleted, and starts nothing new`);

  await holdDeletion(op.kube, applications, object);
  const { obstacle, isRefused, recheckAt } = await converge(op, target);
  const converged = op.books.named(target.namespace, target.name);
  const state = converged && (await assess(op, target, converged));
  // What ails the old spec is told, but is no verdict on the one that is on its way.
  const own = obstacle && isRefused ? alongside(obstacle, [state]) : (allOf([obstacle, state]) ?? state);
  const verdict = own && withStalledCause(op, object, own);
  const warning = converged && deletionWarning(op, converged);
  if (warning && !verdictOf(object).message.includes(warning))
    op.events.record(object, 'Warning', 'StorageDeleting', warning);
  const message = warning ? `${verdict?.message}; warning: ${warning}` : (verdict?.message ?? '');
  return verdict && { ...verdict, message, recheckAt: earliest([verdict.recheckAt, recheckAt]) };
}

function writeStatus(op: Operator, target: Target, object: Application, verdict: Verdict): Promise<RecheckAt> {
  const { namespace, name } = target;
  const app = op.books.named(namespace, name);
  const units = (app ? unitNumbers(app) : []).map((number) => keyOf(namespace, podName(name, number)));
  // Whoever has waited for this verdict looks at the Units next.
  const beforeEnding = () => together(units.map((unit) => reconcileUnit(op, unit, 'now')));
  return op.statuses.write(applications, object, statusFields(op, target, app), verdict, { beforeEnding });
}

export async function reconcileApplication(op: Operator, key: string): Promise<RecheckAt> {
  const target = targetFor(op, key);
  const { object } = target;
  const report = async (verdict: Verdict) => (object ? writeStatus(op, target, object, verdict) : verdict.recheckAt);
  const verdict = await op.statuses.reporting(() => steps(op, target), report);
  if (verdict) return report(verdict);

  op.downloads.forget(key);
  const latest = op.cluster.applications.get(target);
  if (latest && latest.metadata.uid === object?.metadata.uid && object?.metadata.deletionTimestamp) {
    await allowDeletion(op.kube, applications, latest);
  }
  return undefined;
}
