/** The annotation by which charms and their tests find a namespace's model. */
import { annotations } from '../../../api/names.ts';
import { messageOf } from '../../../api/text.ts';
import { isNotFound, isRefusal } from '../../../kube/errors.ts';
import { namespaces } from '../../../kube/resources.ts';
import type { Operator } from '../../context.ts';

/** On a namespace that a real Juju controls. Its model's id is left alone, as Juju checks it before it acts. */
const controllerId = 'controller.juju.is/id';

/** Sets the model's UUID on its namespace, or with undefined takes it off. The model runs even if that is refused. */
export async function annotateNamespace(op: Operator, name: string, uuid: string | undefined): Promise<void> {
  const namespace = op.cluster.namespaces.get({ name });
  const present = namespace?.metadata.annotations ?? {};
  if (!namespace || namespace.metadata.deletionTimestamp || present[controllerId]) return;
  if (present[annotations.modelId] === uuid) return;
  try {
    await op.kube.patch(namespaces, { name }, { metadata: { annotations: { [annotations.modelId]: uuid ?? null } } });
  } catch (error) {
    if (!isRefusal(error) && !isNotFound(error)) throw error;
    op.log.debug({ namespace: name, error: messageOf(error) }, 'cannot annotate a namespace');
  }
}
