/** A unit's pod, laid out as charms expect it from Juju. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodSpec, PodTemplate, VolumeMount } from '../../api/kubernetes.ts';
import { annotations } from '../../api/names.ts';
import { byText, own } from '../../api/records.ts';
import type { WorkloadContainer } from '../../charm/charm.ts';
import { mirrored } from '../../charm/sources/mirrors.ts';
import type { Revision } from '../../lifecycle/ledger/ledger.ts';
import {
  credentialsDir,
  imageRoot,
  jujuRoot,
  probePort,
  sharedRoot,
  tokenAudience,
  workloadProbePath,
} from '../../protocol/layout.ts';
import { baseImageFor, type ImageSettings } from './images.ts';
import {
  anchorName,
  claimTemplateName,
  type Identity,
  jujuAnnotations,
  ownerLabels,
  pullSecretName,
  selectorOf,
} from './names.ts';
import { containerContext, podContext } from './pod-security.ts';
import { affinityFor } from './spread.ts';

export interface PodInputs {
  app: Identity;
  revisionKey: string;
  revision: Revision;
  baseImage: string | undefined;
  pod: ApplicationSpec['pod'];
  /** The value of the roll annotation. */
  roll: string | undefined;
}

const shared = 'charm-data';
const identitiesPath = 'etc/pebble/identities.yaml';

const variables = (values: Record<string, string>): NonNullable<Container['env']> =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

const fromField = (name: string, fieldPath: string) => ({
  name,
  valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
});

const probe = (port: number, level: string, periodSeconds: number, failureThreshold: number, timeoutSeconds = 1) => ({
  httpGet: { path: `/v1/health?level=${level}`, port },
  periodSeconds,
  failureThreshold,
  timeoutSeconds,
});

/**
 * Passes once `pebble-ready` has run, as the agent tells. The kubelet asks afresh of each new container, so one that has
 * restarted is never taken for ready. It never gives up: another restart would bring no operator back.
 */
const untilPebbleReady = (container: string) => ({
  httpGet: { path: workloadProbePath(container), port: probePort },
  periodSeconds: 1,
  failureThreshold: 2 ** 31 - 1,
  timeoutSeconds: 5,
});

/** The requests and limits that the spec gives a container. */
export const resourcesOf = ({ pod }: { pod?: PodInputs['pod'] }, name: string): Container['resources'] =>
  own(pod?.containers ?? {}, name)?.resources as Container['resources'];

const workloadsOf = ({ revision }: PodInputs) =>
  Object.entries(revision.charm.containers).sort(([a], [b]) => byText(a, b));

/**
 * The Pebble identities that admit a non-root charm. By default Pebble takes orders only from root and its own user.
 */
function pebbleIdentities({ revision, pod }: PodInputs): string | undefined {
  const uid = containerContext(revision.charm, pod, 'charm')?.runAsUser;
  return uid ? JSON.stringify({ identities: { charm: { access: 'admin', local: { 'user-id': uid } } } }) : undefined;
}

function initContainer(inputs: PodInputs, settings: ImageSettings, copyNode: boolean): Container {
  const workloads = workloadsOf(inputs).map(([name]) => name);
  const identities = workloads.length > 0 && pebbleIdentities(inputs);
  return {
    name: 'charm-init',
    image: settings.agentImage,
    imagePullPolicy: 'IfNotPresent',
    command: [`${imageRoot}/bin/install-agent`, ...(copyNode ? ['--node'] : []), ...workloads],
    env: identities ? variables({ PEBBLE_IDENTITIES: identities }) : undefined,
    volumeMounts: [{ name: shared, mountPath: sharedRoot }],
    securityContext: containerContext(inputs.revision.charm, inputs.pod, 'charm-init'),
    resources: resourcesOf(inputs, 'charm-init'),
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
}

function storageMount({ app, revision }: PodInputs, store: string, mountPath: string): VolumeMount {
  return { name: claimTemplateName(app, store), mountPath, readOnly: revision.charm.storage[store]?.readOnly };
}

function charmContainer(inputs: PodInputs, image: string): Container {
  const { charm } = inputs.revision;
  return {
    name: 'charm',
    image,
    imagePullPolicy: 'IfNotPresent',
    command: [`${sharedRoot}/bin/hookline-shim`, 'init'],
    env: [
      ...variables({
        JUJU_CONTAINER_NAMES: workloadsOf(inputs)
          .map(([name]) => name)
          .join(','),
      }),
      fromField('POD_NAME', 'metadata.name'),
      fromField('POD_IP', 'status.podIP'),
    ],
    // The agent holds a probe until `start` has run, so a long period costs no time.
    readinessProbe: probe(probePort, 'ready', 5, 2, 5),
    volumeMounts: [
      { name: shared, mountPath: sharedRoot },
      { name: shared, mountPath: '/usr/bin/juju-exec', subPath: 'bin/juju-exec', readOnly: true },
      { name: 'juju-state', mountPath: jujuRoot },
      { name: 'juju-logs', mountPath: '/var/log/juju' },
      { name: 'hookline-credentials', mountPath: credentialsDir, readOnly: true },
      ...Object.entries(charm.storage).map(([store, { location }]) => storageMount(inputs, store, location)),
    ],
    securityContext: containerContext(charm, inputs.pod, 'charm'),
    resources: resourcesOf(inputs, 'charm'),
  };
}

function workloadContainer(
  inputs: PodInputs,
  settings: ImageSettings,
  name: string,
  declared: WorkloadContainer,
  index: number,
): Container {
  const resource = inputs.revision.resources[declared.resource];
  const port = probePort + 1 + index;
  const identities = pebbleIdentities(inputs) && `${sharedRoot}/${identitiesPath}`;
  return {
    name,
    image: mirrored(resource?.type === 'oci-image' ? resource.image : '', settings.mirrors),
    imagePullPolicy: 'IfNotPresent',
    command: [`${sharedRoot}/bin/pebble`],
    args: [
      'run',
      '--create-dirs',
      '--hold',
      '--http',
      `:${port}`,
      '--verbose',
      ...(identities ? ['--identities', identities] : []),
    ],
    env: variables({
      JUJU_CONTAINER_NAME: name,
      PEBBLE_SOCKET: `${sharedRoot}/container/pebble.socket`,
      PEBBLE: `${sharedRoot}/container/pebble`,
      PEBBLE_COPY_ONCE: '/var/lib/pebble/default',
    }),
    startupProbe: untilPebbleReady(name),
    livenessProbe: probe(port, 'alive', 5, 3),
    readinessProbe: probe(port, 'ready', 5, 1),
    volumeMounts: [
      { name: shared, mountPath: `${sharedRoot}/bin/pebble`, subPath: 'bin/pebble', readOnly: true },
      { name: shared, mountPath: `${sharedRoot}/container`, subPath: `containers/${name}` },
      ...(identities ? [{ name: shared, mountPath: identities, subPath: identitiesPath, readOnly: true }] : []),
      ...declared.mounts.map(({ storage, location }) => storageMount(inputs, storage, location)),
    ],
    securityContext: containerContext(inputs.revision.charm, inputs.pod, name),
    resources: resourcesOf(inputs, name),
  };
}

function pullSecrets(inputs: PodInputs, settings: ImageSettings): PodSpec['imagePullSecrets'] {
  const ours = workloadsOf(inputs).flatMap(([name, { resource }]) => {
    const record = inputs.revision.resources[resource];
    return record?.type === 'oci-image' && record.username ? pullSecretName(inputs.app.name, name) : [];
  });
  const names = new Set([
    ...(inputs.pod?.imagePullSecrets ?? []).map(({ name }) => name),
    ...settings.pullSecrets,
    ...ours,
  ]);
  return names.size > 0 ? [...names].map((name) => ({ name })) : undefined;
}

/**
 * The spec's node selector, plus the architecture if the charm is built for it, so that the pod cannot land on another.
 */
function nodeSelector({ revision, pod }: PodInputs, { architecture }: ImageSettings): PodSpec['nodeSelector'] {
  const isBuiltForIt = revision.charm.bases.some(({ architectures }) => architectures.includes(architecture));
  return isBuiltForIt ? { 'kubernetes.io/arch': architecture, ...pod?.nodeSelector } : pod?.nodeSelector;
}

/** Without the spec's variables and volumes, which `withExtras` adds once they have been checked against this. */
export function podTemplate(inputs: PodInputs, settings: ImageSettings): PodTemplate {
  const { app, pod = {} } = inputs;
  const baseImage = inputs.baseImage ?? baseImageFor(inputs.revision, settings);
  const credentials = [
    { serviceAccountToken: { audience: tokenAudience, expirationSeconds: 86_400, path: 'token' } },
    { configMap: { name: anchorName(app.name) } },
  ];
  return {
    metadata: {
      labels: { ...pod.labels, ...selectorOf(app), ...ownerLabels(app) },
      annotations: {
        ...pod.annotations,
        'kubectl.kubernetes.io/default-container': 'charm',
        ...jujuAnnotations(app),
        [annotations.revision]: inputs.revisionKey,
        ...(inputs.roll !== undefined && { [annotations.roll]: inputs.roll }),
      },
    },
    spec: {
      serviceAccountName: app.name,
      terminationGracePeriodSeconds: pod.terminationGracePeriodSeconds ?? 30,
      enableServiceLinks: pod.enableServiceLinks,
      securityContext: podContext(inputs.revision.charm, pod),
      nodeSelector: nodeSelector(inputs, settings),
      affinity: affinityFor(app, pod),
      tolerations: pod.tolerations,
      topologySpreadConstraints: pod.topologySpreadConstraints as PodSpec['topologySpreadConstraints'],
      priorityClassName: pod.priorityClassName,
      imagePullSecrets: pullSecrets(inputs, settings),
      initContainers: [initContainer(inputs, settings, !settings.charmBases.holdingNode.includes(baseImage))],
      containers: [
        charmContainer(inputs, mirrored(baseImage, settings.mirrors)),
        ...workloadsOf(inputs).map(([name, declared], index) =>
          workloadContainer(inputs, settings, name, declared, index),
        ),
      ],
      volumes: [
        { name: shared, emptyDir: {} },
        { name: 'juju-state', emptyDir: {} },
        { name: 'juju-logs', emptyDir: {} },
        { name: 'hookline-credentials', projected: { sources: credentials } },
      ],
    },
  };
}
