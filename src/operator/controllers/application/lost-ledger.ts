/** An application whose own ledger is lost. Starting afresh would run `install` over live data, or beside it. */
import { labels } from '../../../api/names.ts';
import type { Verdict } from '../../../api/verdict.ts';
import { together } from '../../../kube/together.ts';
import {
  type Accepted,
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  splitKey,
} from '../../../lifecycle/ledger/ledger.ts';
import { startDying } from '../../../lifecycle/removal/policy.ts';
import { asDead } from '../../../lifecycle/scaling/roster.ts';
import { instanceOf } from '../../../workload/objects/statefulset.ts';
import { emptyLedger, firstInstance } from '../../../workload/spec/plan.ts';
import { isRetained, ledgerOfVolume } from '../../../workload/volumes/ownership.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { ledgerMissing } from '../../status/losses.ts';
import type { Target } from './target.ts';

export interface Loss {
  key: ApplicationKey;
  modelUuid: string;
}

/**
 * Detects a lost ledger: a StatefulSet, relation, volume or unit ledger in this model still refers to it, or it is
 * unreadable.
 */
export function lossOf(view: View, model: string, name: string): Loss | undefined {
  const [object, modelLedger] = [view.cluster.applications.get({ namespace: model, name }), view.ledgers.model(model)];
  const keyFor = (instance: string) => applicationKey({ model, name, instance });
  const set = view.cluster.statefulSets.get({ namespace: model, name });
  const modelUuid = modelLedger?.uuid ?? set?.metadata.labels?.[labels.modelUuid] ?? '';
  const isRunning = set && !set.metadata.deletionTimestamp && set.metadata.labels?.[labels.modelUuid] === modelUuid;
  const volumes = view.cluster.volumes
    .by('application', keyOf(model, name))
    .filter((volume) => isRetained(volume) && volume.metadata.labels?.[labels.modelUuid] === modelUuid);
  const own = keyFor(firstInstance(object));
  const mentioned = [
    ...view.ledgerStore.unreadableApplications(model),
    ...(isRunning ? [keyFor(instanceOf(set))] : []),
    ...(modelLedger?.relations ?? []).flatMap(({ ends }) => ends.map(({ application }) => application)),
    ...volumes.flatMap((volume) => ledgerOfVolume(volume) ?? []),
    ...(view.ledgers.units(own).length > 0 ? [own] : []),
  ];
  const key = mentioned.find((one) => splitKey(one).name === name && !view.ledgers.application(one));
  return key ? { key, modelUuid } : undefined;
}

export function lossVerdict(view: View, { key }: Loss): Verdict {
  const verdict = ledgerMissing(view, `application.${key}`);
  const lastResort = 'with no backup, delete the Application with spec.removal.force, which keeps its volumes';
  return { ...verdict, message: `${verdict.message}; ${lastResort}` };
}

/**
 * Replaces a lost ledger with an empty one that records a forced removal. The ordinary teardown continues from it, and
 * the application's relations, which were frozen by the loss, can end.
 */
export function writeOff(op: Operator, { policy }: Target, { key, modelUuid }: Loss): Promise<ApplicationLedger> {
  const now = op.now();
  const template = { inputs: '', agentImage: '', pod: {} };
  const accepted: Accepted = {
    revision: '',
    scale: 0,
    config: {},
    trust: 'None',
    clusterRoles: [],
    offers: {},
    storage: {},
    template,
  };
  const identity = { ...splitKey(key), instance: key.slice(key.lastIndexOf('.') + 1), modelUuid };
  const ledger: ApplicationLedger = {
    ...emptyLedger(identity, accepted, ''),
    removal: { ...startDying(policy, now), step: 'pods', stepSince: now, storage: 'Release' },
    writtenOff: true,
  };
  return op.ledgerStore.transaction(key, async (tx) => {
    const units = op.ledgers.units(key);
    await together(units.map((unit) => tx.write(unit, { ...asDead(unit), outbox: undefined })));
    return tx.write(undefined, ledger);
  });
}
