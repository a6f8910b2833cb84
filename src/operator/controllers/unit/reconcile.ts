/**
 * The Unit reconciler. A Unit shows a unit's state to people. Its only inputs are the resolve and interrupt
 * annotations.
 */

import { sameJson } from '../../../api/digest.ts';
import { annotations, splitUnit, unitName } from '../../../api/names.ts';
import { hasTrait } from '../../../api/reasons.ts';
import { own } from '../../../api/records.ts';
import type { Unit } from '../../../api/unit.ts';
import { timestamp, type Verdict, verdictOf } from '../../../api/verdict.ts';
import { isConflict } from '../../../kube/errors.ts';
import { KeyedMutex } from '../../../kube/mutex.ts';
import { units } from '../../../kube/resources.ts';
import { byHand } from '../../../lifecycle/hooks/interruptions.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { endWithoutHooks, leaversOf } from '../../../lifecycle/scaling/plan.ts';
import * as objects from '../../../workload/objects/children.ts';
import { labelsOf } from '../../../workload/objects/names.ts';
import { isTerminating, type Operator, type RecheckAt, type View } from '../../context.ts';
import { refOf } from '../../state/cluster.ts';
import { podOf } from '../../state/unit-context.ts';
import { viewOf } from '../../status/unit-view.ts';
import { ownersFor } from '../application/children.ts';
import { lossOf, lossVerdict } from '../application/lost-ledger.ts';

/** Ends a leaving unit without the rest of its hooks. Gives the reason if it is not leaving. */
function abandon(op: Operator, key: ApplicationKey, number: number, object: Unit): Promise<string | undefined> {
  return op.ledgerStore.transaction(key, async (tx) => {
    const app = op.ledgers.application(key);
    if (!app?.roster[number]?.dying) return 'this unit is not leaving';
    const leavers = leaversOf(op.ledgers, app, op.now()).filter((unit) => unit.number === number);
    await tx.apply(endWithoutHooks(op.ledgers, leavers));
    if (leavers.length > 0)
      op.events.record(
        object,
        'Warning',
        'Abandoned',
        `skipped the last hooks of ${unitName(app.name, number)}, as asked`,
      );
    return undefined;
  });
}

/** Stores what is to become of a failed hook. Gives the reason if it cannot. */
function resolve(op: Operator, key: ApplicationKey, number: number, resolution: string): Promise<string | undefined> {
  return op.ledgerStore.transaction(key, async (tx) => {
    const unit = op.ledgers.unit(key, number);
    if (resolution !== 'retry' && resolution !== 'skip') return 'its value must be retry, skip or abandon';
    if (!unit?.failure) return 'no hook of this unit has failed';
    await tx.write(unit, { ...unit, failure: { ...unit.failure, resolution } });
    return undefined;
  });
}

/**
 * Moves the resolve annotation into the ledger. Hooks wait until the annotation is gone, so that a restart between the
 * two writes cannot skip two hooks.
 */
async function takeResolution(op: Operator, app: ApplicationLedger, number: number, object: Unit): Promise<void> {
  const resolution = object.metadata.annotations?.[annotations.resolve];
  if (resolution === undefined) return;
  const key = applicationKey(app);
  const ignored = await (resolution === 'abandon'
    ? abandon(op, key, number, object)
    : resolve(op, key, number, resolution));
  if (ignored) op.events.record(object, 'Warning', 'NothingResolved', `ignored ${annotations.resolve}: ${ignored}`);
  await op.kube.patch(units, object.metadata, { metadata: { annotations: { [annotations.resolve]: null } } });
}

/**
 * Passes the interrupt annotation to the running job, in memory only. A restart may lose it, but cannot apply it to
 * another hook.
 */
async function takeInterruption(op: Operator, app: ApplicationLedger, number: number, object: Unit): Promise<void> {
  const word = object.metadata.annotations?.[annotations.interrupt];
  if (word === undefined) return;
  const session = op.agents.get(applicationKey(app), number, podOf(op, app, number)?.metadata.uid);
  // The agent has yet to call this operator.
  if (!session && object.status?.running) return;
  const [cause, since, shown] = [own(byHand, word), session?.running?.since, object.status?.running];
  const isMeant = since !== undefined && (!shown || shown.startedAt === timestamp(since));
  await op.kube.patch(units, object.metadata, { metadata: { annotations: { [annotations.interrupt]: null } } });
  if (session && isMeant && cause) session.interruption = { since, cause };
  else {
    const gone = shown ? `${shown.hook} has ended already` : 'this unit is running nothing';
    const why = cause ? gone : 'its value must be retry or skip';
    op.events.record(object, 'Warning', 'NothingInterrupted', `ignored ${annotations.interrupt}: ${why}`);
  }
}

async function ensureUnit(op: Operator, app: ApplicationLedger, name: string): Promise<Unit | undefined> {
  const live = op.cluster.units.get({ namespace: app.model, name });
  const ownerReferences = ownersFor(op, app);
  if (!ownerReferences || isTerminating(op, app.model) || (app.removal && app.removal.step !== 'units')) return live;
  const wanted = objects.unit(app, name, ownerReferences);
  // Only Hookline creates Units, so one that lacks our labels is adopted.
  const adopt = () => op.kube.patch(units, wanted.metadata, { metadata: { labels: labelsOf(app), ownerReferences } });
  if (live) return app.removal || sameJson(live.metadata.ownerReferences, ownerReferences) ? live : adopt();
  return op.kube.create(units, wanted).catch((error: unknown) => {
    if (isConflict(error)) return adopt();
    throw error;
  });
}

/**
 * Whether a starting Unit is Ready before its Application. That write can wait: the Application's reconciler writes its
 * Units' status before it says Ready itself.
 */
function isReadyEarly(view: View, app: ApplicationLedger, object: Unit, verdict: Verdict): boolean {
  const application = view.cluster.applications.get({ namespace: app.model, name: app.name });
  const wasStarting = hasTrait(verdictOf(object), 'unitStarting');
  return (
    verdict.kind === 'ready' && wasStarting && application !== undefined && verdictOf(application).kind === 'waiting'
  );
}

async function syncUnit(op: Operator, key: string, when?: 'now'): Promise<RecheckAt> {
  const ref = refOf(key);
  const { application = '', number = 0 } = splitUnit(ref.name) ?? {};
  const app = op.ledgers.named(ref.namespace, application);
  if (!app?.roster[number]) {
    const live = op.cluster.units.get(ref);
    if (live && app) await op.kube.remove(units, ref, { uid: live.metadata.uid });
    const loss = live && !app && lossOf(op, ref.namespace, application);
    return loss ? op.statuses.write(units, live, {}, lossVerdict(op, loss)) : undefined;
  }
  const object = await ensureUnit(op, app, ref.name);
  if (!object) return undefined;
  await takeResolution(op, app, number, object);
  await takeInterruption(op, app, number, object);
  const latest = op.ledgers.named(ref.namespace, application);
  if (!latest?.roster[number]) return undefined;
  const view = viewOf(op, latest, number);
  const urgent = when === 'now' || (isReadyEarly(op, latest, object, view.verdict) ? false : undefined);
  return op.statuses.write(units, object, view.fields(), view.verdict, { urgent });
}

// A lock for each Unit, because the Application reconciler also calls `reconcileUnit`, outside the queue.
const oneAtATime = new KeyedMutex();

export const reconcileUnit = (op: Operator, key: string, when?: 'now'): Promise<RecheckAt> =>
  oneAtATime.run(key, () => syncUnit(op, key, when));
