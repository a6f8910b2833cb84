/** What Argo CD, Flux and Helm leave on the objects that they apply. */
import type { ObjectMeta } from './kubernetes.ts';
import { keepOnly, own, unlessEmpty } from './records.ts';

export const argoAnnotation = (metadata: ObjectMeta, name: string): string | undefined =>
  metadata.annotations?.[`argocd.argoproj.io/${name}`];

/** Whether every sync makes this object anew. Argo CD runs Helm's hooks too, and Flux retries them, but not its tests. */
export const isSyncHook = (metadata: ObjectMeta): boolean =>
  argoAnnotation(metadata, 'hook') !== undefined || /\b(pre|post)-/.test(metadata.annotations?.['helm.sh/hook'] ?? '');

/** The labels and annotations by which a tool knows its own objects. It adds them itself, so no manifest has them. */
const trackingKey =
  /^(argocd\.argoproj\.io\/(tracking|installation)-id|(kustomize|helm)\.toolkit\.fluxcd\.io\/name(space)?|meta\.helm\.sh\/release-name(space)?)$/;

export const trackingIn = (map: Record<string, string> = {}): Record<string, string> =>
  keepOnly(map, (_, key) => trackingKey.test(key));

export const withoutTracking = (map: Record<string, string> = {}): Record<string, string> | undefined =>
  unlessEmpty(keepOnly(map, (_, key) => !trackingKey.test(key)));

/** By field manager, the tools that apply what is in Git. */
const syncers = { 'argocd-controller': 'Argo CD', 'kustomize-controller': 'Flux', 'helm-controller': 'Flux' };

export const syncerNamed = (manager = ''): string | undefined => own(syncers, manager);

/** The name of the tool that syncs this object from Git, if one does. */
export const syncerOf = ({ managedFields = [] }: ObjectMeta): string | undefined =>
  managedFields.map(({ manager }) => syncerNamed(manager)).find(Boolean);
