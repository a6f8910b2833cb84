/** Brings the roster to the accepted scale. Units go first, by their hooks; replicas are lowered afterwards. */
import { podName, unitName } from '../../../api/names.ts';
import { someOf } from '../../../api/text.ts';
import { earliest, Refusal } from '../../../api/verdict.ts';
import { pods } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { memberLedger } from '../../../lifecycle/ledger/losses.ts';
import { deadline, isOverdue } from '../../../lifecycle/removal/policy.ts';
import {
  asDead,
  dyingNumbers,
  endWithoutHooks,
  markLeavers,
  missingNumbers,
  newUnit,
  replicasFor,
  standInFor,
  withMembers,
  withoutLeavers,
} from '../../../lifecycle/scaling/roster.ts';
import { isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, RecheckAt, View } from '../../context.ts';
import { podOf } from '../../state/unit-context.ts';
import { checkImports } from './attach.ts';
import { conflict } from './child.ts';
import type { Target } from './target.ts';

/** A unit whose ledger is lost is not: it has hooks to run once that is back. */
export function isDead(view: View, key: ApplicationKey, number: number): boolean {
  const app = view.ledgers.application(key);
  return app !== undefined && memberLedger(view.ledgers, app, number)?.dead === true;
}

export const wantedReplicas = (view: View, app: ApplicationLedger): number =>
  replicasFor(app, (number) => isDead(view, applicationKey(app), number));

/** Marks dead the leavers that will run no more hooks: all of them, or those that force or their own history excuses. */
export function endLeavers(op: Operator, target: Target, key: ApplicationKey, which: 'all' | 'excused'): Promise<void> {
  return op.ledgerStore.transaction(key, async (tx) => {
    const app = op.ledgers.application(key);
    if (!app) return;
    const endings = dyingNumbers(app).flatMap((number) => {
      const unit = memberLedger(op.ledgers, app, number) ?? standInFor(app, number, op.now());
      const busy = op.agents.get(key, number, podOf(op, app, number)?.metadata.uid)?.running !== undefined;
      const why =
        !unit.dead && (endWithoutHooks(app, { unit, busy }, target.policy, op.now()) ?? (which === 'all' && 'told-to'));
      return why ? [{ unit, why }] : [];
    });
    await together(endings.map(({ unit }) => tx.write(op.ledgers.unit(key, unit.number), asDead(unit))));
    const abandoned = endings
      .filter(({ why }) => why === 'abandoned')
      .map(({ unit }) => unitName(app.name, unit.number));
    if (abandoned.length > 0 && target.object && which === 'excused') {
      op.events.record(
        target.object,
        'Warning',
        'Abandoned',
        `force stopped waiting for the hooks of ${someOf(abandoned, 20)}`,
      );
    }
  });
}

/** A StatefulSet would take a stranger's pod of that name for its own, or wait for the name without a word. */
async function checkPodIsFree(op: Operator, app: ApplicationLedger, number: number): Promise<void> {
  const name = podName(app.name, number);
  const pod = await op.kube.get(pods, { namespace: app.model, name });
  if (!pod || isLabelledFor(app, pod)) return;
  if (pod.metadata.deletionTimestamp)
    throw new Refusal('ChildTerminating', `waiting for the old Pod ${name} to go`, 'waiting', op.now() + 1000);
  const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller);
  throw conflict(owner?.kind ?? pods.kind, owner?.name ?? name);
}

/** Ledgers first, then the roster, then the volumes: whichever write is the last, the next pass can go on from it. */
export async function scaleUp(op: Operator, key: ApplicationKey): Promise<void> {
  await op.ledgerStore.update(key, async (app, tx) => {
    const numbers = missingNumbers(app);
    if (numbers.length === 0) return app;
    await together(numbers.map((number) => checkPodIsFree(op, app, number)));
    await checkImports(op, app, numbers);
    const fresh = numbers.map((number) => newUnit(app, number, op.ledgers.unit(key, number), op.now()));
    await together(fresh.map((unit) => tx.write(op.ledgers.unit(key, unit.number), unit)));
    return withMembers(app, fresh);
  });
}

/** Forgets the leavers once their pods are gone. On a dead node a pod never goes by itself, so force deletes it. */
async function dropLeavers(op: Operator, target: Target, app: ApplicationLedger): Promise<void> {
  const key = applicationKey(app);
  const dying = dyingNumbers(app);
  const replicas = op.cluster.statefulSets.get(target)?.spec?.replicas ?? 0;
  if (app.removal || dying.length === 0 || !dying.every((number) => isDead(op, key, number) && number >= replicas))
    return;
  for (const number of dying) {
    const [pod, since] = [podOf(op, app, number), app.roster[number]?.dying];
    if (pod && since && isOverdue(since, target.policy, op.now())) {
      await op.kube.remove(pods, pod.metadata, { gracePeriodSeconds: 0, uid: pod.metadata.uid });
    }
  }
  if (dying.some((number) => podOf(op, app, number))) return;
  await op.ledgerStore.update(key, withoutLeavers);
}

export async function scaleDown(op: Operator, target: Target, key: ApplicationKey): Promise<RecheckAt> {
  const app = await op.ledgerStore.update(key, (before) =>
    markLeavers(before, before.removal ? 0 : before.accepted.scale, target.policy, op.now()),
  );
  const deadlines = Object.values(app.roster).flatMap(({ dying }) => (dying ? [deadline(dying, target.policy)] : []));
  if (deadlines.length === 0) return undefined;
  await endLeavers(op, target, key, 'excused');
  await dropLeavers(op, target, app);
  return earliest(deadlines.filter((at) => at !== undefined && at > op.now()));
}
