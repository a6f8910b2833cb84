/** Reads all that a backup of a model holds. */
import { labels, manager } from '../../api/names.ts';
import * as resources from '../../kube/resources.ts';
import { type Backup, backupOf, indexOfLedgers } from '../backup/contents.ts';
import { noLedgers, type StateOptions } from '../cluster/ledgers.ts';
import { inStateNamespace } from '../cluster/rights.ts';
import { noSuchModel, type Session } from '../cluster/session.ts';

export async function collectBackup({ kube, namespace: name }: Session, options: StateOptions): Promise<Backup> {
  // A single list is a consistent snapshot, so the model need not be paused. The ledgers are listed first, since an
  // object that is newer than them is simply treated as new after a restore.
  const state = await inStateNamespace(
    kube.list(resources.secrets, {
      namespace: options.stateNamespace,
      labelSelector: `${labels.state},${labels.model}=${name}`,
    }),
  );
  const here = { namespace: name };
  const [namespace, model, applications, relations, actions, volumes, claims, secrets, configMaps] = await Promise.all([
    kube.get(resources.namespaces, { name }),
    kube.get(resources.models, { name }),
    kube.list(resources.applications, here),
    kube.list(resources.relations, here),
    kube.list(resources.actions, here),
    kube.list(resources.volumes, { labelSelector: `${labels.managedBy}=${manager}` }),
    kube.list(resources.claims, { ...here, labelSelector: labels.modelUuid }),
    kube.list(resources.secrets, here),
    kube.list(resources.configMaps, here),
  ]);
  if (!model || !namespace) throw noSuchModel(name);
  const ledger = indexOfLedgers(state).model(name);
  if (!ledger) throw noLedgers(name, options);
  if (ledger.dying) throw new Error(`cannot back up model ${name}: it is being removed`);
  return backupOf({ namespace, model, applications, relations, actions, volumes, claims, secrets, configMaps, state });
}
