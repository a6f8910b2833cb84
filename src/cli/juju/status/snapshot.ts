/** Reads all that is needed to describe a model as Juju does. */
import type { Application } from '../../../api/application.ts';
import type { Pod, StatefulSet } from '../../../api/kubernetes.ts';
import type { Model } from '../../../api/model.ts';
import { labels } from '../../../api/names.ts';
import { ifAllowed } from '../../../kube/errors.ts';
import { applications, pods, statefulSets } from '../../../kube/resources.ts';
import type { Ledgers } from '../../../lifecycle/ledger/ledger-index.ts';
import type { ModelContents } from '../../../views/status.ts';
import { loadLedgers } from '../../cluster/ledgers.ts';
import type { Session } from '../../cluster/session.ts';
import { readModel } from '../../operations/status.ts';
import { consumedBy } from '../offers.ts';
import { modelOf, state } from '../session.ts';

export interface Snapshot extends ModelContents {
  model: Model;
  pods: Pod[];
  statefulSets: StatefulSet[];
  /** Those of the models whose offers this one has consumed. */
  remoteApplications: Application[];
  /** Those of them that the caller may not look into. */
  unseenModels?: string[];
  ledgers: Ledgers;
  now: number;
}

/**
 * Reads in the order in which a change spreads: the objects, then the ledgers, then the workloads. So a change that has
 * left one is seen in the next.
 */
export async function readSnapshot(session: Session, { values = false } = {}): Promise<Snapshot> {
  const { kube, namespace } = session;
  const contents = await readModel(session);
  // Asking again gives the error: that there is none, or why it cannot be read.
  const model = contents.model ?? (await modelOf(session));
  const offering = [...new Set(Object.values(consumedBy(model)).map((offer) => offer.model))];
  const stateNamespace = model.status?.stateNamespace ?? state.stateNamespace;
  const ledgers = await loadLedgers(kube, [namespace, ...offering], { stateNamespace, values });
  const ours = { namespace, labelSelector: labels.application };
  const [podList, setList, ...remote] = await Promise.all([
    kube.list(pods, ours),
    kube.list(statefulSets, ours),
    ...offering.map((other) => ifAllowed(kube.list(applications, { namespace: other }))),
  ]);
  const workloads = { pods: podList, statefulSets: setList };
  const others = {
    remoteApplications: remote.flatMap((list) => list ?? []),
    unseenModels: offering.filter((_, index) => !remote[index]),
  };
  return { ...contents, model, ...workloads, ...others, ledgers, now: Date.now() };
}
