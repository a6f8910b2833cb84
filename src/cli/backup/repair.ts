/** Puts a live model's lost ledgers and values back. It stops nothing, and never overwrites a readable ledger. */
import type { Secret } from '../../api/kubernetes.ts';
import { labels, manager } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import * as resources from '../../kube/resources.ts';
import { formatOf, ledgerSecret, readLedger } from '../../lifecycle/ledger/format.ts';
import { type Ledger, ledgerFormat, ledgerName, type ModelLedger, modelOf } from '../../lifecycle/ledger/ledger.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { type Backup, indexOfLedgers } from './contents.ts';
import { type Live, planRepair, type RepairPlan } from './repair-plan.ts';
import { storedValuesIn } from './stored-values.ts';

const { secrets } = resources;

/** Goes by the Secret's name, since its labels can be lost too. */
const modelNamedBy = ({ metadata }: Secret): string | undefined =>
  /^(?:model|application|unit|value)\.([^.]+)/.exec(metadata.name)?.[1];

/** This model's ledgers and values, and the other models' ledgers. */
async function stateOf(kube: Kube, model: string, namespace: string): Promise<Secret[]> {
  const lists = await Promise.all([
    kube.list(secrets, { namespace, labelSelector: `${labels.state}!=value` }),
    kube.list(secrets, { namespace, labelSelector: `${labels.state}=value,${labels.model}=${model}` }),
  ]);
  return lists.flat().filter(modelNamedBy);
}

function opened(secret: Secret, model: string): Ledger | undefined {
  try {
    return readLedger(secret);
  } catch (error) {
    // A ledger in a newer format is not damaged, and must not be replaced.
    if (modelNamedBy(secret) === model && Number(formatOf(secret)) > ledgerFormat) throw error;
    return undefined;
  }
}

/** Whether nothing of a model is here but its manifests, and what an earlier removal has left. */
export async function isVacant(
  kube: Kube,
  model: string,
  { stateNamespace: namespace }: StateOptions,
): Promise<boolean> {
  if (await kube.get(secrets, { namespace, name: `model.${model}` })) return false;
  const [ledgers, running] = await Promise.all([
    kube.list(secrets, { namespace, labelSelector: `${labels.state}=ledger,${labels.model}=${model}` }),
    kube.list(resources.statefulSets, { namespace: model, labelSelector: labels.modelUuid, metadataOnly: true }),
  ]);
  const isLeftOver = (ledger?: Ledger) => ledger?.kind === 'unit' || (ledger?.kind === 'application' && ledger.gone);
  return running.length === 0 && ledgers.every((secret) => isLeftOver(opened(secret, model)));
}

async function survey(kube: Kube, model: string, state: Secret[]): Promise<Live> {
  const here = { namespace: model };
  const ours = { ...here, labelSelector: labels.modelUuid };
  const ledgers = state
    .filter((secret) => !secret.metadata.name.startsWith('value.'))
    .map((secret) => ({ secret, ledger: opened(secret, model) }));
  const [applications, relations, actions, statefulSets, services, pods, claims, volumes] = await Promise.all([
    kube.list(resources.applications, here),
    kube.list(resources.relations, here),
    kube.list(resources.actions, here),
    kube.list(resources.statefulSets, ours),
    kube.list(resources.services, ours),
    kube.list(resources.pods, { ...ours, metadataOnly: true }),
    kube.list(resources.claims, ours),
    kube.list(resources.volumes, { labelSelector: `${labels.managedBy}=${manager}` }),
  ]);
  return {
    ledgers: ledgers.flatMap(({ ledger }) => ledger ?? []),
    damaged: ledgers.flatMap(({ secret, ledger }) =>
      !ledger && modelNamedBy(secret) === model ? secret.metadata.name : [],
    ),
    // A value without its label counts as lost, since the operator cannot see it.
    values: await storedValuesIn(state.filter(({ metadata }) => metadata.labels?.[labels.state] === 'value')),
    ...{ applications, relations, actions, statefulSets, services, pods, claims, volumes },
  };
}

export interface Repair extends Pick<RepairPlan, 'refused' | 'notes'> {
  /** The names of the Secrets that `write` puts back. */
  names: string[];
  write(): Promise<void>;
}

/** Writes nothing yet. */
export async function prepareRepair(
  kube: Kube,
  backup: Backup,
  model: ModelLedger,
  { stateNamespace: namespace, allowMissingVolumes }: StateOptions & { allowMissingVolumes?: boolean },
): Promise<Repair> {
  const state = await stateOf(kube, model.name, namespace);
  const live = await survey(kube, model.name, state);
  const { volumes } = backup;
  const saved = { model, volumes, ledgers: indexOfLedgers(backup.state), values: await storedValuesIn(backup.state) };
  const { values, ledgers, refused, notes } = planRepair(saved, live, { now: Date.now(), allowMissingVolumes });

  const present = new Map(state.map(({ metadata }) => [metadata.name, metadata]));
  const unlabelled = live.ledgers
    .filter((ledger) => modelOf(ledger) === model.name)
    .map(ledgerName)
    .filter((name) => present.get(name)?.labels?.[labels.state] !== 'ledger');
  const wanted = [
    ...values.flatMap(({ parts }) => parts),
    ...ledgers.map((ledger) => ledgerSecret(ledger, namespace, 'restored')),
  ];
  return {
    refused,
    notes,
    names: [...unlabelled, ...wanted.map(({ metadata }) => metadata.name).reverse()],
    async write() {
      const missing = { [labels.state]: 'ledger', [labels.model]: model.name };
      for (const name of unlabelled) await kube.patch(secrets, { namespace, name }, { metadata: { labels: missing } });
      // The delete has a precondition and the create fails on a conflict, so a Secret that came back meanwhile stays.
      for (const secret of wanted) {
        const damaged = present.get(secret.metadata.name);
        if (damaged) await kube.remove(secrets, damaged, { resourceVersion: damaged.resourceVersion });
        await kube.create(secrets, { ...secret, metadata: { ...secret.metadata, namespace } });
      }
    },
  };
}
