/** The names and labels of an application's objects. The names are Juju's, because charms build them by hand. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { annotations, labels, manager } from '../../api/names.ts';
import { jujuVersion } from '../../charm/version.ts';

export interface Identity {
  model: string;
  modelUuid: string;
  name: string;
  instance: string;
}

/** The pod selector. It must never change, because it is immutable on a live StatefulSet. */
export const selectorOf = ({ name }: Pick<Identity, 'name'>): Record<string, string> => ({ [labels.name]: name });

/** The labels that say which application an object belongs to. */
export const ownerLabels = (app: Omit<Identity, 'instance'>): Record<string, string> => ({
  [labels.model]: app.model,
  [labels.modelUuid]: app.modelUuid,
  [labels.application]: app.name,
});

export const labelsOf = (app: Identity): Record<string, string> => ({
  ...selectorOf(app),
  [labels.managedBy]: manager,
  ...ownerLabels(app),
});

export const jujuAnnotations = ({ modelUuid }: Identity): Record<string, string> => ({
  [annotations.modelId]: modelUuid,
  [annotations.jujuVersion]: jujuVersion,
});

export const isLabelledFor = (app: Omit<Identity, 'instance'>, { metadata }: KubeObject): boolean =>
  metadata.labels?.[labels.modelUuid] === app.modelUuid && metadata.labels[labels.application] === app.name;

export const anchorName = (application: string): string => `${application}-hookline`;
export const headlessName = (application: string): string => `${application}-endpoints`;
export const exposedName = (application: string): string => `${application}-exposed`;
export const pullSecretName = (application: string, container: string): string => `${application}-${container}-secret`;
export const claimTemplateName = (app: Identity, store: string): string => `${app.name}-${store}-${app.instance}`;
export const claimName = (app: Identity, store: string, unit: number): string =>
  `${claimTemplateName(app, store)}-${app.name}-${unit}`;
/** Whether `claimName` could have made it. */
export const isClaimName = (name: string): boolean => /^(.+)-.+-[0-9a-f]{8}-\1-\d+$/.test(name);

export const claimLabels = (app: Identity, store: string): Record<string, string> => ({
  ...labelsOf(app),
  [labels.store]: store,
});

/** A claim has no version, as it is never applied again. */
export const claimAnnotations = (app: Identity): Record<string, string> => ({ [annotations.modelId]: app.modelUuid });
