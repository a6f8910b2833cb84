/** Who a pod's containers run as. Whatever is not root is made fit for the `restricted` Pod Security level. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodSpec } from '../../api/kubernetes.ts';
import type { Charm, WorkloadContainer } from '../../charm/charm.ts';

type Context = NonNullable<Container['securityContext']>;
type Overrides = ApplicationSpec['pod'];

const jujuId = 170;
const charmIds = { root: 0, 'non-root': jujuId, sudoer: 171 };
const initId = 65532;

const restricted: Context = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

const declaresUsers = (charm: Charm): boolean =>
  charm.user !== undefined ||
  Object.values(charm.containers).some(({ uid, gid }) => uid !== undefined || gid !== undefined);

export function podContext(charm: Charm, pod: Overrides): PodSpec['securityContext'] {
  const context = {
    ...(declaresUsers(charm) && { fsGroup: jujuId, supplementalGroups: [jujuId] }),
    ...pod?.securityContext,
  };
  return Object.keys(context).length > 0 ? context : undefined;
}

/**
 * One container's security context. User and group ids from the spec, for the container or the whole pod, override
 * ours.
 */
function contextFor(
  name: string,
  ids: { uid?: number; gid?: number },
  pod: Overrides,
  mayEscalate = false,
): Context | undefined {
  const forPod = (pod?.securityContext ?? {}) as Context;
  const given = (pod?.containers?.[name]?.securityContext ?? {}) as Context;
  const runAsUser = given.runAsUser ?? forPod.runAsUser ?? ids.uid;
  const runAsGroup = given.runAsGroup ?? forPod.runAsGroup ?? ids.gid;
  const isConfined = (runAsUser ? true : forPod.runAsNonRoot) && !mayEscalate && !given.privileged;
  const context = { ...(isConfined && restricted), runAsUser, runAsGroup, ...given };
  return Object.values(context).some((value) => value !== undefined) ? context : undefined;
}

export const initContext = (pod: Overrides): Context => ({
  readOnlyRootFilesystem: true,
  ...contextFor('charm-init', { uid: initId, gid: initId }, pod),
});

export function charmContext(charm: Charm, pod: Overrides): Context | undefined {
  const id = charmIds[charm.user ?? 'root'];
  return contextFor('charm', { uid: id, gid: id }, pod, charm.user === 'sudoer');
}

export const workloadContext = (
  charm: Charm,
  name: string,
  container: WorkloadContainer,
  pod: Overrides,
): Context | undefined => contextFor(name, declaresUsers(charm) ? container : { uid: 0, gid: 0 }, pod);
