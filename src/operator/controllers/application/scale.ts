/** Carries out the scaling planner's moves. */
import { podName, unitName } from '../../../api/names.ts';
import { someOf } from '../../../api/text.ts';
import { Refusal, unlessRefused, type Verdict } from '../../../api/verdict.ts';
import { pods } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { planScale, type ScaleInputs, type Wait } from '../../../lifecycle/scaling/plan.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, RecheckAt, View } from '../../context.ts';
import { podOf } from '../../state/unit-context.ts';
import { checkImports } from './attach.ts';
import { conflict } from './child.ts';
import { current, type Target } from './target.ts';

function scaleInputs(view: View, target: Target, app: ApplicationLedger): ScaleInputs {
  const session = (unit: number) => view.agents.get(applicationKey(app), unit, podOf(view, app, unit)?.metadata.uid);
  return {
    ledgers: view.ledgers,
    app,
    policy: target.policy,
    replicas: view.cluster.statefulSets.get(target)?.spec?.replicas ?? 0,
    podUid: (unit) => podOf(view, app, unit)?.metadata.uid,
    isBusy: (unit) => session(unit)?.running !== undefined,
    now: view.now(),
  };
}

/** Refuses a unit whose pod's name is taken. A StatefulSet would adopt that pod, or wait for the name in silence. */
async function checkPodIsFree(op: Operator, app: ApplicationLedger, number: number): Promise<void> {
  const name = podName(app.name, number);
  const pod = await op.kube.get(pods, { namespace: app.model, name });
  if (!pod || isLabelledFor(app, pod)) return;
  if (pod.metadata.deletionTimestamp)
    throw new Refusal('ChildTerminating', `waiting for the old Pod ${name} to go`, 'waiting', op.now() + 1000);
  const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller);
  throw conflict(op, owner?.kind ?? pods.kind, owner?.name ?? name);
}

async function checkNewUnits(op: Operator, app: ApplicationLedger, units: number[]): Promise<void> {
  await together(units.map((number) => checkPodIsFree(op, app, number)));
  await checkImports(op, app, units);
}

function reportAbandoned(op: Operator, { object, name }: Target, units: number[]): void {
  const names = units.map((number) => unitName(name, number));
  if (object && names.length > 0)
    op.events.record(object, 'Warning', 'Abandoned', `force stopped waiting for the hooks of ${someOf(names, 20)}`);
}

async function forceDeletePod(op: Operator, app: ApplicationLedger, unit: number): Promise<void> {
  const metadata = podOf(op, app, unit)?.metadata;
  if (metadata) await op.kube.remove(pods, metadata, { gracePeriodSeconds: 0, uid: metadata.uid });
}

async function replacePod(op: Operator, app: ApplicationLedger, unit: number): Promise<void> {
  const metadata = podOf(op, app, unit)?.metadata;
  if (metadata && !metadata.deletionTimestamp && metadata.uid === app.roster[unit]?.lastPod)
    await op.kube.remove(pods, metadata, { uid: metadata.uid });
}

async function awaitLeavers(op: Operator, app: ApplicationLedger, wait: Wait): Promise<RecheckAt> {
  await together([
    ...wait.replace.map((unit) => replacePod(op, app, unit)),
    ...wait.forceDelete.map((unit) => forceDeletePod(op, app, unit)),
  ]);
  return wait.until;
}

interface Scaled {
  /** Why new units cannot be added. */
  refusal?: Verdict;
  recheckAt?: RecheckAt;
}

export function scale(op: Operator, target: Target, key: ApplicationKey): Promise<Scaled> {
  return op.ledgerStore.transaction(key, async (tx) => {
    for (;;) {
      const app = current(op, key);
      const move = planScale(scaleInputs(op, target, app));
      if (move.kind === 'wait') return { recheckAt: await awaitLeavers(op, app, move) };
      const refusal = move.kind === 'add' && (await unlessRefused(() => checkNewUnits(op, app, move.units)));
      if (refusal) return { refusal, recheckAt: await awaitLeavers(op, app, move.otherwise) };
      await tx.apply(move.writes);
      if (move.kind === 'write') reportAbandoned(op, target, move.abandoned ?? []);
    }
  });
}
