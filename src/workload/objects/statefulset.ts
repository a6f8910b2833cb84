/** An application's StatefulSet, built so that applying it can never meet an immutable field. */
import { sameJson } from '../../api/digest.ts';
import type { ClaimTemplate, Container, OwnerReference, PodTemplate, StatefulSet } from '../../api/kubernetes.ts';
import { group, labels } from '../../api/names.ts';
import { formatSize, sizeBytes } from '../../api/quantities.ts';
import { byText, keepOnly } from '../../api/records.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { isRolledOut } from '../readiness/pods.ts';
import { metadataFor } from './children.ts';
import { yielding } from './drift.ts';
import {
  claimAnnotations,
  claimLabels,
  claimTemplateName,
  headlessName,
  jujuAnnotations,
  selectorOf,
} from './names.ts';
import { apart } from './spread.ts';

/** The annotation with a digest of the user's choices that the StatefulSet's pod template was rendered from. */
const inputsAnnotation = `${group}/inputs`;

const instanceAnnotation = 'app.juju.is/uuid';

export const instanceOf = ({ metadata }: StatefulSet): string => metadata.annotations?.[instanceAnnotation] ?? '';

export const requestedBytes = (claim: Pick<ClaimTemplate, 'spec'>): number =>
  sizeBytes(claim.spec?.resources?.requests?.storage ?? '0');

const templatesOf = (set: StatefulSet | undefined): ClaimTemplate[] => set?.spec?.volumeClaimTemplates ?? [];

const namesOf = (templates: ClaimTemplate[]): string[] => templates.map(({ metadata }) => metadata?.name ?? '').sort();

/**
 * The claim templates that the spec calls for, plus any that others added. A live one that already fits is returned as
 * it is.
 */
function claimTemplates(app: ApplicationLedger, live: StatefulSet | undefined): ClaimTemplate[] {
  const stores = Object.entries(app.accepted.storage).sort(([a], [b]) => byText(a, b));
  const ours = stores.map(([store, request]): ClaimTemplate => {
    const name = claimTemplateName(app, store);
    const before = templatesOf(live).find(({ metadata }) => metadata?.name === name);
    const bytes = request.exact || !before ? request.bytes : Math.max(request.bytes, requestedBytes(before));
    const storageClassName = request.class ?? before?.spec?.storageClassName;
    if (before && bytes === requestedBytes(before) && storageClassName === before.spec?.storageClassName) return before;
    return {
      metadata: { name, labels: claimLabels(app, store), annotations: claimAnnotations(app) },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName,
        resources: { requests: { storage: formatSize(bytes) } },
      },
    };
  });
  const theirs = templatesOf(live).filter(
    ({ metadata }) => !metadata?.labels?.[labels.store] && !namesOf(ours).includes(metadata?.name ?? ''),
  );
  return [...ours, ...theirs];
}

export const hasAcceptedStores = (app: ApplicationLedger, live: StatefulSet): boolean =>
  String(namesOf(claimTemplates(app, live))) === String(namesOf(templatesOf(live)));

export const addsStore = (app: ApplicationLedger, live: StatefulSet): boolean =>
  namesOf(claimTemplates(app, live)).some((name) => !namesOf(templatesOf(live)).includes(name));

/** Claim templates are immutable, so any difference means deleting the StatefulSet and making it again. */
export function needsRecreation(app: ApplicationLedger, live: StatefulSet): boolean {
  if (!hasAcceptedStores(app, live)) return true;
  // A new size or class waits for the rollout to end: a new StatefulSet would forget the revision of pods below a
  // partition.
  return isRolledOut(live) && claimTemplates(app, live).some((template) => !templatesOf(live).includes(template));
}

const inputsOf = ({ accepted: { template } }: ApplicationLedger): string =>
  template.refits ? `${template.inputs}.${template.refits}` : template.inputs;

export const hasAcceptedTemplate = (app: ApplicationLedger, live: StatefulSet): boolean =>
  live.metadata.annotations?.[inputsAnnotation] === inputsOf(app);

/** How often the live template was refitted, if it was rendered from these inputs. */
export function refitsOf({ metadata }: StatefulSet, inputs: string): number | undefined {
  const [, rendered, refits = 0] = /^([^.]*)(?:\.(\d+))?$/.exec(metadata.annotations?.[inputsAnnotation] ?? '') ?? [];
  return rendered === inputs ? Number(refits) : undefined;
}

const patchedByCharms = {
  pod: ['securityContext', 'terminationGracePeriodSeconds'],
  container: ['resources', 'securityContext', 'startupProbe', 'livenessProbe', 'readinessProbe'],
} as const;

const withLiveValues = <T extends object>(wanted: T, live: T | undefined, fields: readonly (keyof T)[]): T => ({
  ...wanted,
  ...(live && Object.fromEntries(fields.map((field) => [field, yielding(wanted[field], live[field])]))),
});

/** Until the user changes the pod, the fields that charms patch keep their live values. */
function withCharmPatches({ metadata, spec }: PodTemplate, live: PodTemplate): PodTemplate {
  if (!spec) return { metadata };
  const liveContainers = [...(live.spec?.initContainers ?? []), ...(live.spec?.containers ?? [])];
  const patched = (container: Container): Container =>
    withLiveValues(
      container,
      liveContainers.find(({ name }) => name === container.name),
      patchedByCharms.container,
    );
  return {
    metadata,
    spec: {
      ...withLiveValues(spec, live.spec, patchedByCharms.pod),
      initContainers: spec.initContainers?.map(patched),
      containers: spec.containers.map(patched),
    },
  };
}

/** Our anti-affinity is only a default, so it gives way to one that a charm has patched in. */
function withCharmSpread(app: ApplicationLedger, template: PodTemplate, live: PodTemplate): PodTemplate {
  const { spec } = template;
  if (!spec || !sameJson(spec.affinity?.podAntiAffinity, apart(app))) return template;
  const podAntiAffinity = yielding(apart(app), live.spec?.affinity?.podAntiAffinity);
  return { ...template, spec: { ...spec, affinity: { ...spec.affinity, podAntiAffinity } } };
}

/** The pod labels that the live selector needs. Pods must go on matching it, even if somebody else wrote it. */
function selectedLabels(live: StatefulSet | undefined): Record<string, string> {
  const { matchLabels, matchExpressions = [] } = live?.spec?.selector ?? {};
  const current = live?.spec?.template.metadata?.labels ?? {};
  return { ...keepOnly(current, (_, label) => matchExpressions.some(({ key }) => key === label)), ...matchLabels };
}

/** Before 1.34, Kubernetes stores a StatefulSet whose pod template is invalid, deletes a pod, and cannot make it again. */
export const checksPodTemplates = (kubernetes: string): boolean => Number(/^v?1\.(\d+)/.exec(kubernetes)?.[1]) >= 34;

/** The accepted template as it can be checked on its own, with a volume in place of each claim template. */
export function standaloneTemplate(app: ApplicationLedger): PodTemplate {
  const { metadata, spec } = app.accepted.template.pod;
  const stores = namesOf(claimTemplates(app, undefined)).map((name = '') => ({ name, emptyDir: {} }));
  return { metadata, spec: spec && { ...spec, volumes: [...(spec.volumes ?? []), ...stores] } };
}

/** The StatefulSet to apply. It never sets `partition`, which is left to the charm. */
export function statefulSet(
  app: ApplicationLedger,
  owners: OwnerReference[],
  replicas: number,
  live: StatefulSet | undefined,
): StatefulSet {
  const { pod } = app.accepted.template;
  const patched = live && hasAcceptedTemplate(app, live) ? live.spec?.template : undefined;
  const template = patched ? withCharmSpread(app, withCharmPatches(pod, patched), patched) : pod;
  const claims = live ? templatesOf(live) : claimTemplates(app, undefined);
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: {
      ...metadataFor(app, app.name, owners),
      annotations: {
        [instanceAnnotation]: app.instance,
        ...jujuAnnotations(app),
        [inputsAnnotation]: inputsOf(app),
      },
    },
    spec: {
      replicas,
      selector: live?.spec?.selector ?? { matchLabels: selectorOf(app) },
      serviceName: live ? live.spec?.serviceName : headlessName(app.name),
      podManagementPolicy: live?.spec?.podManagementPolicy ?? 'Parallel',
      // Keep no old ControllerRevisions. We keep only the charms that pods run, so a rollback could not work.
      revisionHistoryLimit: 0,
      template: {
        ...template,
        metadata: { ...template.metadata, labels: { ...template.metadata?.labels, ...selectedLabels(live) } },
      },
      volumeClaimTemplates: claims.length > 0 ? claims : undefined,
    },
  };
}

/** The saved StatefulSet, with the charm's patches and its pod template as they were, and new claim templates. */
export function recreated(app: ApplicationLedger, saved: StatefulSet, owners: OwnerReference[]): StatefulSet {
  const { name, namespace, labels, annotations } = saved.metadata;
  if (!saved.spec) throw new Error(`the saved StatefulSet ${name} has no spec`);
  const wanted = claimTemplates(app, saved);
  const dropped = namesOf(templatesOf(saved)).filter((name) => !namesOf(wanted).includes(name));
  const { template } = saved.spec;
  const containers = (template.spec?.containers ?? []).map((container) => ({
    ...container,
    volumeMounts: container.volumeMounts?.filter((mount) => !dropped.includes(mount.name)),
  }));
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name, namespace, labels, annotations, ownerReferences: owners },
    spec: {
      ...saved.spec,
      template: { ...template, spec: { ...template.spec, containers } },
      volumeClaimTemplates: wanted,
    },
  };
}
