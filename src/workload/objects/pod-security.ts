/**
 * Who a pod's containers run as. A pod with no root in it is made fit for the `restricted` Pod Security level, and any
 * other for `baseline` and OpenShift's `anyuid`.
 */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodSpec } from '../../api/kubernetes.ts';
import { mapValues } from '../../api/records.ts';
import type { Charm } from '../../charm/charm.ts';

type Context = NonNullable<Container['securityContext']>;
type Overrides = ApplicationSpec['pod'];

const jujuId = 170;
const charmIds = { root: 0, 'non-root': jujuId, sudoer: 171 };
const initId = 65532;

/**
 * For a container beside one that is root. `anyuid` allows no seccomp profile and no added capability in any container.
 * None is dropped either, as a program whose file has NET_BIND_SERVICE could then not be started.
 */
const unprivileged: Context = { runAsNonRoot: true, allowPrivilegeEscalation: false };

const restricted: Context = {
  ...unprivileged,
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

/** Who a container runs as, unless the spec says otherwise. */
interface Account {
  uid?: number;
  gid?: number;
  mayEscalate?: boolean;
}

function accountsOf(charm: Charm): Map<string, Account> {
  const id = charmIds[charm.user ?? 'root'];
  return new Map<string, Account>([
    ['charm-init', { uid: initId, gid: initId }],
    ['charm', { uid: id, gid: id, mayEscalate: charm.user === 'sudoer' }],
    ...Object.entries(
      declaresUsers(charm) ? charm.containers : mapValues(charm.containers, () => ({ uid: 0, gid: 0 })),
    ),
  ]);
}

/** User and group ids from the spec, for the container or the whole pod, override ours. */
function resolve(name: string, { uid, gid, mayEscalate }: Account, pod: Overrides) {
  const forPod = (pod?.securityContext ?? {}) as Context;
  const given = (pod?.containers?.[name]?.securityContext ?? {}) as Context;
  const runAsUser = given.runAsUser ?? forPod.runAsUser ?? uid;
  const runAsGroup = given.runAsGroup ?? forPod.runAsGroup ?? gid;
  const isConfined = (runAsUser ? true : forPod.runAsNonRoot) && !mayEscalate && !given.privileged;
  return { isConfined, context: { runAsUser, runAsGroup, ...given } };
}

/** The security context of one of the pod's containers. */
export function containerContext(charm: Charm, pod: Overrides, name: string): Context | undefined {
  const accounts = accountsOf(charm);
  const isAllConfined = accounts.entries().every(([other, account]) => resolve(other, account, pod).isConfined);
  const { isConfined, context: chosen } = resolve(name, accounts.get(name) ?? {}, pod);
  const context = {
    ...(name === 'charm-init' && { readOnlyRootFilesystem: true }),
    ...(isConfined && (isAllConfined ? restricted : unprivileged)),
    ...chosen,
  };
  return Object.values(context).some((value) => value !== undefined) ? context : undefined;
}
