/** Reads the operator's ledgers, which takes the right to list Secrets in the state namespace. */
import { gunzipSync } from 'node:zlib';
import type { Application } from '../../api/application.ts';
import { labels } from '../../api/names.ts';
import type { Charm } from '../../charm/charm.ts';
import type { Kube } from '../../kube/client.ts';
import { hasCode, ifAllowed } from '../../kube/errors.ts';
import { secrets } from '../../kube/resources.ts';
import { joinValue, readLedger } from '../../lifecycle/ledger/format.ts';
import { type ApplicationKey, type Ledger, splitKey } from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import type { Value } from '../../protocol/job.ts';
import { Obstacle } from './obstacles.ts';
import type { Session } from './session.ts';

export interface StateOptions {
  stateNamespace: string;
}

async function ledgersOf(kube: Kube, namespace: string, model: string): Promise<Ledger[]> {
  const labelSelector = `${labels.state}=ledger,${labels.model}=${model}`;
  return (await kube.list(secrets, { namespace, labelSelector })).map(readLedger);
}

/** The ledgers of these models, and of the models that they are related to. */
export async function loadLedgers(
  kube: Kube,
  models: string[],
  { stateNamespace }: StateOptions,
): Promise<LedgerIndex> {
  const ledgers = new LedgerIndex();
  const wanted = new Set(models);
  // A Set's iterator also visits what is added on the way.
  for (const model of wanted) {
    const stored = await ledgersOf(kube, stateNamespace, model).catch((cause: unknown) => {
      if (!hasCode(cause, 403)) throw cause;
      const fix = `ask an administrator for the right to list Secrets in namespace ${stateNamespace}`;
      throw new Error(`cannot read the ledgers of model ${model}: ${fix}`, { cause });
    });
    for (const ledger of stored) ledgers.put(ledger);
    for (const { foreign } of ledgers.model(model)?.relations ?? []) {
      if (foreign) wanted.add(splitKey(foreign.application).model);
    }
  }
  return ledgers;
}

export const noLedgers = (model: string, { stateNamespace }: StateOptions): Error =>
  new Obstacle('noLedgers', `model ${model} has no ledger in namespace ${stateNamespace}`, { model });

export async function textOf(kube: Kube, owner: ApplicationKey, value: Value, options: StateOptions): Promise<string> {
  if (value.text !== undefined) return value.text;
  const packed = await joinValue(owner, value, (name) =>
    kube.get(secrets, { namespace: options.stateNamespace, name }),
  );
  if (!packed) throw new Error(`a value of ${splitKey(owner).name} changed while it was read: try again`);
  return gunzipSync(packed).toString();
}

/** The charm that an Application's spec names, if the operator has accepted it and the caller may read ledgers. */
export async function runningCharm(
  { kube, namespace }: Session,
  { metadata, spec }: Application,
  options: StateOptions,
): Promise<Charm | undefined> {
  const ledgers = await ifAllowed(ledgersOf(kube, options.stateNamespace, namespace));
  const app = ledgers
    ?.filter((one) => one.kind === 'application')
    .find((one) => one.name === metadata.name && !one.gone);
  const revision = app?.revisions[app.accepted.revision];
  // Loaded late: it brings the schemas, which would slow every `juju status`.
  const { sourceOf } = await import('../../workload/spec/resources.ts');
  return revision?.source === sourceOf(spec) ? revision.charm : undefined;
}
