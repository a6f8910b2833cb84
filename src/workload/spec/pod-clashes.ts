/** Finds where `spec.pod`'s variables and volumes would replace or hide what Hookline puts in a pod. */
import { posix } from 'node:path';
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodSpec } from '../../api/kubernetes.ts';
import { own } from '../../api/records.ts';
import { imageRoot, sharedRoot, tokenAudience } from '../../protocol/layout.ts';

type Pod = NonNullable<ApplicationSpec['pod']>;
type Given = NonNullable<Pod['containers']>[string];

/** In the charm container: what the agent, its Node or its loader would act on, and what hooks are told by us. */
const agentVariable =
  /^((HOOKLINE|JUJU|KUBERNETES|NODE|UV|LD|OPENSSL)_.*|GLIBC_TUNABLES|GCONV_PATH|CHARM_DIR|CLOUD_API_VERSION)$/;

/** What a container needs, though it is no mount of the template's. */
const otherPaths = ({ name }: Container): string[] =>
  name === 'charm' ? [sharedRoot, imageRoot, '/var/run/secrets/kubernetes.io'] : [sharedRoot];

/** With a slash at its end, and through the link that most images have from /var/run to /run. */
const resolved = (path: string): string => posix.normalize(`${path}/`).replace(/^\/var\/run\//, '/run/');

function* mountClashes(ours: Container, { volumeMounts = [] }: Given, stores: string[]): Generator<string> {
  const taken = [
    ...(ours.volumeMounts ?? []).map(({ name, mountPath }) => ({ path: mountPath, isStore: stores.includes(name) })),
    ...otherPaths(ours).map((path) => ({ path, isStore: false })),
  ];
  for (const { mountPath } of volumeMounts) {
    const mine = resolved(mountPath);
    // A store and the tokens are mounted on top of a volume above them, so that hides neither.
    const clash = taken.find(
      ({ path, isStore }) =>
        mine.startsWith(resolved(path)) || (resolved(path).startsWith(mine) && !isStore && mine !== '/run/'),
    );
    const whose = clash?.isStore ? "one of the charm's stores" : 'which Hookline needs';
    if (clash) yield `volumeMounts has ${mountPath}, which overlaps ${clash.path}, ${whose}: choose another path`;
  }
}

function* variableClashes(ours: Container, { env = [], envFrom = [] }: Given): Generator<string> {
  const isCharm = ours.name === 'charm';
  for (const { name } of env) {
    if (ours.env?.some((one) => one.name === name) || (isCharm && agentVariable.test(name)))
      yield `env has ${name}, which is Hookline's in this container: remove it`;
  }
  if (isCharm && envFrom.length > 0) yield "envFrom could set the agent's own variables: name each one in env";
}

/** `ours` is the pod without the spec's additions, and `stores` its claim templates. Each fault begins with its field. */
export function* podClashes(pod: Pod, ours: PodSpec, stores: string[]): Generator<string> {
  const taken = [...(ours.volumes ?? []).map(({ name }) => name), ...stores];
  for (const { name, projected } of pod.volumes ?? []) {
    if (taken.includes(name) || name.startsWith('kube-api-access-'))
      yield `volumes has ${name}, a name that the pod has a use for: choose another`;
    if (projected?.sources.some(({ serviceAccountToken }) => serviceAccountToken?.audience === tokenAudience))
      yield `volumes ${name} asks for the audience ${tokenAudience}, which is the agent's alone: choose another`;
  }
  for (const { name } of ours.initContainers ?? []) {
    const { env = [], envFrom = [], volumeMounts = [] } = own(pod.containers ?? {}, name) ?? {};
    if (env.length + envFrom.length + volumeMounts.length > 0)
      yield `containers.${name} only installs the agent, and takes no variables or mounts: remove them`;
  }
  for (const container of ours.containers) {
    const given = own(pod.containers ?? {}, container.name) ?? {};
    for (const clash of [...variableClashes(container, given), ...mountClashes(container, given, stores)])
      yield `containers.${container.name}.${clash}`;
  }
}
