/** The Model, Applications and Relations that say what Juju runs now, and the Secrets that they refer to. */
import type { Application, ApplicationSpec } from '../../../api/application.ts';
import type { Secret } from '../../../api/kubernetes.ts';
import type { Model } from '../../../api/model.ts';
import { apiVersion, labels } from '../../../api/names.ts';
import { formatSize } from '../../../api/quantities.ts';
import { keepOnly, mapValues, own, unlessEmpty } from '../../../api/records.ts';
import type { Relation } from '../../../api/relation.ts';
import { checkConfig } from '../../../charm/config.ts';
import { valueAt } from '../../../charm/yaml.ts';
import { pullSecretName } from '../../../workload/objects/names.ts';
import { requestedBytes } from '../../../workload/objects/statefulset.ts';
import { slotOfClaim } from '../../../workload/volumes/ownership.ts';
import { type Upload, uploadParts } from '../../cluster/upload.ts';
import { withoutNulls } from '../../manifests/merge-patch.ts';
import { nameFrom } from '../../manifests/object-name.ts';
import { parseYamlFile } from '../../manifests/yaml-file.ts';
import { idIn } from '../../secrets/finding.ts';
import type { Dump, DumpedRelation } from './dump.ts';
import { type Adoptable, charmOrigin, claimsOf, containerOf, isFromCharmhub, type JujuModel } from './juju-model.ts';
import { freeName, grantedNames } from './secrets.ts';

type Ready = JujuModel<Adoptable>;

export function modelManifest({ config, applications }: Dump): Model {
  const isTrusted = applications.some((app) => app['application-config'].trust);
  return {
    apiVersion,
    kind: 'Model',
    metadata: { name: config.name },
    spec: {
      updateStatusInterval: config['update-status-hook-interval'],
      retryHooks: config['automatically-retry-hooks'],
      allowTrust: isTrusted ? 'Cluster' : 'None',
    },
  };
}

/** The Relation of a relation between two applications. Its name has the id too, if another's would be the same. */
export function relationManifest({ config, relations }: Dump, relation: DumpedRelation): Relation {
  const endsOf = ({ endpoints }: DumpedRelation) =>
    endpoints.map((end) => `${end['application-name']}:${end.name}`).sort();
  const name = nameFrom(endsOf(relation));
  const isShared = relations.some((other) => other !== relation && nameFrom(endsOf(other)) === name);
  const metadata = { name: isShared ? `${name}-${relation.id}` : name, namespace: config.name };
  return { apiVersion, kind: 'Relation', metadata, spec: { endpoints: endsOf(relation) } };
}

/** Juju does not say which options are confidential, so their names decide what stays out of the manifests. */
const confidential = /pass(word|wd|phrase)|secret|token|credential|(^|[-_])(pass|key)$|(private|api|access)[-_]?key/i;

function isConfidential(option: string, value: unknown): boolean {
  if (typeof value !== 'string' || value === '' || (value.startsWith('secret:') && idIn(value))) return false;
  return confidential.test(option) || /PRIVATE KEY-----|:\/\/[^/\s]*:[^/\s]*@/.test(value);
}

function configOf(
  model: Ready,
  { dumped, charm }: Adoptable,
): Pick<ApplicationSpec, 'config' | 'configFrom'> & { secret?: Secret } {
  const all = checkConfig(charm.charm, dumped.settings);
  const hidden = keepOnly(all, (value, option) => isConfidential(option, value));
  const config = unlessEmpty(keepOnly(all, (_, option) => !Object.hasOwn(hidden, option)));
  if (!unlessEmpty(hidden)) return { config };
  const { name: namespace, uuid } = model.dump.config;
  const secretName = freeName(model, `${dumped.name}-options`, `${dumped.name}-options-${uuid.slice(0, 8)}`);
  return {
    config,
    configFrom: mapValues(hidden, (_, key) => ({ secretName, key })),
    secret: {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: secretName, namespace, labels: { [labels.readable]: 'true' } },
      data: mapValues(hidden, (value) => Buffer.from(String(value)).toString('base64')),
    },
  };
}

function charmSource({ dumped, charm }: Adoptable): ApplicationSpec['charm'] {
  const { name, revision, base, isLocal } = charmOrigin(dumped);
  if (isLocal) return { upload: charm.digest };
  return { charmhub: { name, channel: dumped['charm-origin'].channel || undefined, revision, base } };
}

/** What `resource-get` gave for an image. */
export const imageIn = ({ name, bytes }: Pick<Upload, 'name' | 'bytes'>): string =>
  String(valueAt(parseYamlFile(name, bytes.toString()).documents[0]?.asTyped, ['registrypath']));

function resourcesOf({ dumped, charm, set, files }: Adoptable): NonNullable<ApplicationSpec['resources']> {
  const declared = dumped.resources.filter(({ name }) => own(charm.charm.resources, name));
  const entries = declared.flatMap((resource): [string, object][] => {
    const { name, 'application-revision': attached } = resource;
    if (isFromCharmhub(resource)) return [[name, { revision: Number(attached.revision) }]];
    const container = set.spec?.template.spec?.containers.find((one) => one.name === containerOf(charm, name));
    if (container) return [[name, { image: container.image }]];
    const file = own(files, name);
    return file ? [[name, attached.type === 'file' ? { upload: file.digest } : { image: imageIn(file) }]] : [];
  });
  return Object.fromEntries(entries);
}

/** The pull Secrets of Charmhub's images. The operator keeps its own under the same names. */
export const charmhubPullSecrets = ({ dumped, charm: { charm } }: Adoptable): string[] =>
  Object.entries(charm.containers)
    .filter(([, { resource }]) => dumped.resources.some((one) => one.name === resource && isFromCharmhub(one)))
    .map(([container]) => pullSecretName(dumped.name, container));

/** From the live template, which has both Juju's constraints and what people have patched in. */
function podOf(app: Adoptable): ApplicationSpec['pod'] {
  const spec = app.set.spec?.template.spec;
  const limited = (spec?.containers ?? []).filter(
    ({ name, resources = {} }) => unlessEmpty(resources) && (name === 'charm' || own(app.charm.charm.containers, name)),
  );
  const pullSecrets = (spec?.imagePullSecrets ?? []).filter(
    ({ name = '' }) => !charmhubPullSecrets(app).includes(name),
  );
  const grace = spec?.terminationGracePeriodSeconds;
  const pod = withoutNulls({
    nodeSelector: spec?.nodeSelector,
    affinity: spec?.affinity,
    tolerations: spec?.tolerations,
    topologySpreadConstraints: spec?.topologySpreadConstraints,
    priorityClassName: spec?.priorityClassName,
    imagePullSecrets: unlessEmpty(pullSecrets),
    terminationGracePeriodSeconds: grace && grace !== 30 ? grace : undefined,
    containers: unlessEmpty(Object.fromEntries(limited.map(({ name, resources }) => [name, { resources }]))),
  });
  return unlessEmpty(pod) as ApplicationSpec['pod'];
}

function storageOf(model: Ready, { set, charm: { charm } }: Adoptable): NonNullable<ApplicationSpec['storage']> {
  return mapValues(charm.storage, (_, store) => {
    const claim = claimsOf(model, set).find((one) => slotOfClaim(one).store === store);
    return { size: claim && formatSize(requestedBytes(claim)), class: claim?.spec?.storageClassName || undefined };
  });
}

export function applicationManifest(model: Ready, app: Adoptable): { application: Application; secrets: Secret[] } {
  const { dumped } = app;
  const namespace = model.dump.config.name;
  const { secret, ...config } = configOf(model, app);
  const spec: ApplicationSpec = withoutNulls({
    charm: charmSource(app),
    scale: dumped.units.length,
    trust: dumped['application-config'].trust ? 'Cluster' : 'None',
    ...config,
    secrets: unlessEmpty(grantedNames(model, dumped.name)),
    resources: unlessEmpty(resourcesOf(app)),
    storage: unlessEmpty(storageOf(model, app)),
    pod: podOf(app),
  });
  const named = [spec.charm, ...Object.values(spec.resources ?? {})].map(({ upload }) => upload);
  const uploads = [app.charm, ...Object.values(app.files)].filter(({ digest }) => named.includes(digest));
  return {
    application: { apiVersion, kind: 'Application', metadata: { name: dumped.name, namespace }, spec },
    secrets: [...(secret ? [secret] : []), ...uploads.flatMap((upload) => uploadParts(upload, namespace))],
  };
}
