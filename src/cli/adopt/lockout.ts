/**
 * An admission policy that keeps Juju's controller out of one model. The controller writes by name and checks no label:
 * it puts its own pod template back whenever it restarts, and deletes StatefulSets, Services and volumes when it is told
 * to forget the model.
 */
import { messageOf } from '../../api/text.ts';
import { ready, waiting } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { admissionBindings, admissionPolicies, namespaces } from '../../kube/resources.ts';
import type { Session } from '../cluster/session.ts';
import { until, type WaitOptions } from '../cluster/waiting.ts';
import { jujuModelLabel } from './translation/juju-model.ts';

export const lockoutName = (model: string): string => `hookline-adopted-${model}`;

const refusalOf = (model: string): string => `Hookline has adopted model ${model}`;

function policySpec(model: string, users: string[]): object {
  const name = JSON.stringify(model);
  const isTheModels = [
    `request.?namespace.orValue('') == ${name}`,
    `request.resource.resource == 'namespaces' && request.?name.orValue('') == ${name}`,
    `request.resource.resource == 'persistentvolumes' && oldObject != null && oldObject.?spec.?claimRef.?namespace.orValue('') == ${name}`,
    `oldObject != null && oldObject.?metadata.?labels[?'${jujuModelLabel}'].orValue('') == ${name}`,
  ];
  const everything = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] };
  return {
    failurePolicy: 'Fail',
    matchConstraints: { resourceRules: [{ ...everything, operations: ['CREATE', 'UPDATE', 'DELETE'] }] },
    matchConditions: [{ name: 'juju', expression: `request.userInfo.username in ${JSON.stringify(users)}` }],
    validations: [
      {
        expression: `!(${isTheModels.map((one) => `(${one})`).join(' || ')})`,
        reason: 'Forbidden',
        message: refusalOf(model),
      },
    ],
  };
}

/** Whether a user has the right by which the lockout is proved. Juju's controller always has, since it makes namespaces. */
export function couldBeJuju({ kube, namespace: name }: Session, user: string): Promise<boolean> {
  const [, home] = /^system:serviceaccount:([^:]+):/.exec(user) ?? [];
  const groups = [
    'system:authenticated',
    ...(home ? ['system:serviceaccounts', `system:serviceaccounts:${home}`] : []),
  ];
  return kube.isAllowed({ user, groups }, { verb: 'patch', resource: 'namespaces', namespace: name, name });
}

export async function isJujuLockedOut({ kube, namespace }: Session): Promise<boolean> {
  const ref = { name: lockoutName(namespace) };
  return (await Promise.all([kube.get(admissionPolicies, ref), kube.get(admissionBindings, ref)])).every(Boolean);
}

/** Returns once the policy refuses an empty patch from each of these users. */
export async function lockJujuOut(session: Session, users: string[], options: WaitOptions): Promise<void> {
  const { kube, namespace } = session;
  const metadata = { name: lockoutName(namespace) };
  await kube.apply(admissionPolicies, { metadata, spec: policySpec(namespace, users) });
  await kube.apply(admissionBindings, { metadata, spec: { policyName: metadata.name, validationActions: ['Deny'] } });
  for (const user of users) {
    const isRefused = () =>
      kube.patch(namespaces, { name: namespace }, {}, user).then(
        () => waiting('NotObserved', `${user} can still write`),
        (error: unknown) => {
          if (!messageOf(error).includes(refusalOf(namespace))) throw error;
          return ready('Ready', '');
        },
      );
    await until(session, `validatingadmissionpolicy/${metadata.name}`, isRefused, options);
  }
}

export async function letJujuIn(kube: Kube, model: string): Promise<void> {
  await kube.remove(admissionBindings, { name: lockoutName(model) });
  await kube.remove(admissionPolicies, { name: lockoutName(model) });
}
