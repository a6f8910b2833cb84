/** The variables and volumes that `spec.pod` adds, with each Secret and ConfigMap replaced by its copy. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodSpec, PodTemplate } from '../../api/kubernetes.ts';
import type { PodVolume, Variable, VariableSource } from '../../api/pod-parts.ts';
import { formatSize, sizeBytes } from '../../api/quantities.ts';
import { own } from '../../api/records.ts';
import { hookVariables } from '../../protocol/layout.ts';
import { copyName } from './copies.ts';

type Pod = NonNullable<ApplicationSpec['pod']>;

const toCopy = <Ref extends { name: string }>(app: string, ref: Ref | undefined): Ref | undefined =>
  ref && { ...ref, name: copyName(app, ref.name) };

const variableFor = (app: string, { valueFrom, ...rest }: Variable): Variable => ({
  ...rest,
  valueFrom: valueFrom && {
    ...valueFrom,
    secretKeyRef: toCopy(app, valueFrom.secretKeyRef),
    configMapKeyRef: toCopy(app, valueFrom.configMapKeyRef),
  },
});

const sourceFor = (app: string, { prefix, secretRef, configMapRef }: VariableSource): VariableSource => ({
  prefix,
  secretRef: toCopy(app, secretRef),
  configMapRef: toCopy(app, configMapRef),
});

/** As the API server would write it, or it would look like drift. To Kubernetes a limit of 0 is none. */
const sizeLimitOf = (text = '0'): string | undefined => (sizeBytes(text) ? formatSize(sizeBytes(text)) : undefined);

const volumeFor = (app: string, { secret, configMap, projected, emptyDir, ...rest }: PodVolume): PodVolume => ({
  ...rest,
  secret: secret && { ...secret, secretName: copyName(app, secret.secretName) },
  configMap: toCopy(app, configMap),
  projected: projected && {
    ...projected,
    sources: projected.sources.map((source) => ({
      ...source,
      secret: toCopy(app, source.secret),
      configMap: toCopy(app, source.configMap),
    })),
  },
  emptyDir: emptyDir && { ...emptyDir, sizeLimit: sizeLimitOf(emptyDir.sizeLimit) },
});

function containerWithExtras(app: string, container: Container, pod: Pod): Container {
  const { env = [], envFrom, volumeMounts = [] } = own(pod.containers ?? {}, container.name) ?? {};
  // Hooks inherit nothing from the agent, so it is told which variables are meant for them.
  const names = container.name === 'charm' ? env.map(({ name }) => name).join() : '';
  const forHooks = names ? [{ name: hookVariables, value: names }] : [];
  return {
    ...container,
    env: [...(container.env ?? []), ...forHooks, ...env.map((one) => variableFor(app, one))],
    envFrom: envFrom?.map((one) => sourceFor(app, one)),
    volumeMounts: [...(container.volumeMounts ?? []), ...volumeMounts],
  };
}

/** Hookline's own template, with what the spec adds to it. */
export function withExtras(app: string, { metadata, spec }: PodTemplate, pod: Pod = {}): PodTemplate {
  const volumes = (pod.volumes ?? []).map((volume) => volumeFor(app, volume)) as NonNullable<PodSpec['volumes']>;
  return {
    metadata,
    spec: spec && {
      ...spec,
      containers: spec.containers.map((container) => containerWithExtras(app, container, pod)),
      volumes: [...(spec.volumes ?? []), ...volumes],
    },
  };
}
