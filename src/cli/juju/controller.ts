import { ifAllowed } from '../../kube/errors.ts';
import { namespaces } from '../../kube/resources.ts';
import type { Session } from '../cluster/session.ts';
import { state } from './session.ts';

/** The state namespace's UID, which lasts as long as an installation's models do. Empty for a user who may not read it. */
export async function controllerUuid({ kube }: Session): Promise<string> {
  return (await ifAllowed(kube.get(namespaces, { name: state.stateNamespace })))?.metadata.uid ?? '';
}
