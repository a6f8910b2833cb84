/** Which of Kubernetes' three roles, with what the chart adds to them, has a right that a request lacked. */
import { defaultStateNamespace, group } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { hasCode } from '../../kube/errors.ts';

const forAdministrators = "no role in a model's namespace has that right, so ask an administrator of the cluster";

/** For a request in the state namespace, whatever its name. A role there would open every model, so none is advised. */
export const inStateNamespace = <T>(answer: Promise<T>): Promise<T> =>
  answer.catch((cause: unknown) => {
    throw hasCode(cause, 403) ? new Error(`${messageOf(cause)}; ${forAdministrators}`, { cause }) : cause;
  });

/** As the API server words a refusal by RBAC. */
const refusal = / cannot (\w+) resource "([^"]+)" in API group "([^"]*)" (?:in the namespace "([^"]+)"|at the cluster)/;

function roleWith(verb: string, resource: string): string | undefined {
  const isRead = ['get', 'list', 'watch'].includes(verb);
  if (['inspections/values', 'roles', 'rolebindings'].includes(resource)) return 'admin';
  if (resource === 'namespaces' && !isRead) return undefined;
  if (resource === 'secrets' || resource === 'pods/exec') return 'edit';
  return isRead || resource === 'inspections' ? 'view' : 'edit';
}

/** Undefined unless the message is of a missing right. */
export function whoHasTheRight(message: string): string | undefined {
  const [found, verb = '', resource = '', apiGroup, namespace] = refusal.exec(message) ?? [];
  if (!found) return / cannot \w+ resource /.test(message) ? 'ask an administrator for that right' : undefined;
  const role = namespace && namespace !== defaultStateNamespace && roleWith(verb, resource);
  if (!role) return forAdministrators;
  const fix = `ask an administrator for the role ${role} in namespace ${namespace}, which has that right`;
  // Every role includes view, so this is where those who have one find that the chart has added nothing to it.
  const isOursToAdd = role === 'view' && apiGroup === group;
  return isOursToAdd ? `${fix} unless Hookline's chart is older than this command or has aggregateRoles off` : fix;
}
