/** Reads ledgers: an administrator from the state namespace, and a tenant as the operator discloses them. */
import { gunzipSync } from 'node:zlib';
import type { Application } from '../../api/application.ts';
import type { Namespace } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import type { Charm } from '../../charm/charm.ts';
import type { Kube } from '../../kube/client.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { namespaces, secrets } from '../../kube/resources.ts';
import { joinValue, readLedger } from '../../lifecycle/ledger/format.ts';
import { type ApplicationKey, type Ledger, splitKey } from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import type { Value } from '../../protocol/job.ts';
import { ifAnswered, inspect } from './models.ts';
import { Obstacle } from './obstacles.ts';
import { inStateNamespace } from './rights.ts';
import type { Session } from './session.ts';

export interface StateOptions {
  stateNamespace: string;
}

export async function requireStateNamespace(kube: Kube, { stateNamespace: name }: StateOptions): Promise<Namespace> {
  const namespace = await inStateNamespace(kube.get(namespaces, { name }));
  if (namespace) return namespace;
  throw new Error(`there is no namespace ${name}: install Hookline, or name its own with --state-namespace`);
}

async function ledgersOf(kube: Kube, namespace: string, model: string): Promise<Ledger[]> {
  const labelSelector = `${labels.state}=ledger,${labels.model}=${model}`;
  return (await kube.list(secrets, { namespace, labelSelector })).map(readLedger);
}

/** The ledgers of these models, and of the models that they are related to. Only an administrator may read them. */
export async function storedLedgers(
  kube: Kube,
  models: string[],
  { stateNamespace }: StateOptions,
): Promise<LedgerIndex> {
  const ledgers = new LedgerIndex();
  const wanted = new Set(models);
  // A Set's iterator also visits what is added on the way.
  for (const model of wanted) {
    for (const ledger of await ledgersOf(kube, stateNamespace, model)) ledgers.put(ledger);
    for (const { foreign } of ledgers.model(model)?.relations ?? []) {
      if (foreign) wanted.add(splitKey(foreign.application).model);
    }
  }
  return ledgers;
}

/**
 * The ledgers of the first model. Of the others, and of related ones, a tenant gets only what they share with it. Without
 * `values`, a tenant's have no databag's or secret's value, and take only the role `view`.
 */
export async function loadLedgers(
  kube: Kube,
  models: [string, ...string[]],
  options: StateOptions & { values?: boolean },
): Promise<LedgerIndex> {
  const stored = await ifAllowed(storedLedgers(kube, models, options));
  if (stored) return stored;
  // Loaded late: it brings the planners, which would slow an administrator's every `juju status`.
  const { joinDisclosures } = await import('../../views/disclosure/disclosure.ts');
  return joinDisclosures([await inspect(kube, models[0], { of: options.values ? 'Values' : 'Outline' })]);
}

export const noLedgers = (model: string, { stateNamespace }: StateOptions): Error =>
  new Obstacle('noLedgers', `model ${model} has no ledger in namespace ${stateNamespace}`, { model });

export async function textOf(
  { kube, namespace }: Session,
  owner: ApplicationKey,
  value: Value,
  options: StateOptions,
): Promise<string> {
  if (value.text !== undefined) return value.text;
  const part = (name: string) => kube.get(secrets, { namespace: options.stateNamespace, name });
  const stored = joinValue(owner, value, part).then((packed) => ({ text: packed && gunzipSync(packed).toString() }));
  const { text } =
    (await ifAllowed(stored)) ?? (await inspect(kube, namespace, { of: 'Values', digest: value.digest }));
  if (text === undefined) throw new Error(`a value of ${splitKey(owner).name} changed while it was read: try again`);
  return text;
}

/** The charm that an Application's spec names, if the operator has accepted it and the caller can read ledgers. */
export async function runningCharm(
  { kube, namespace }: Session,
  { metadata, spec }: Application,
  options: StateOptions,
): Promise<Charm | undefined> {
  const app = (await ifAnswered(loadLedgers(kube, [namespace], options)))?.named(namespace, metadata.name);
  const revision = app?.revisions[app.accepted.revision];
  // Loaded late: it brings the schemas, which would slow every `juju status`.
  const { sourceOf } = await import('../../workload/spec/resources.ts');
  return revision?.source === sourceOf(spec) ? revision.charm : undefined;
}
