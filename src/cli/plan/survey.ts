/** Reads all that a plan needs from the cluster. */
import { type ApplicationSpec, applicationSpec } from '../../api/application.ts';
import { parseEndpoint } from '../../api/endpoint.ts';
import type { Claim, KubeObject, StatefulSet, Volume } from '../../api/kubernetes.ts';
import { labels, manager } from '../../api/names.ts';
import type { Relation } from '../../api/relation.ts';
import type { Kube } from '../../kube/client.ts';
import {
  applications,
  claims,
  configMaps,
  models,
  type Resource,
  relations,
  secrets,
  statefulSets,
  volumes,
} from '../../kube/resources.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { loadLedgers, noLedgers, type StateOptions } from '../cluster/ledgers.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { World } from './world.ts';

export interface Survey {
  world: World;
  ledgers: LedgerIndex;
  sets: StatefulSet[];
  claims: Claim[];
  volumes: Volume[];
  kubernetes: string;
}

export const homeOf = ({ kind, metadata }: Manifest): string =>
  kind === 'Model' ? metadata.name : (metadata.namespace ?? '');

function modelsNamedBy(object: Manifest): string[] {
  const endpoints = object.kind === 'Relation' ? (object as Partial<Relation>).spec?.endpoints : undefined;
  const others = Array.isArray(endpoints)
    ? endpoints.map((text) => parseEndpoint(String(text), homeOf(object)).model)
    : [];
  return [homeOf(object), ...others];
}

function volumesListedBy({ kind, spec }: Manifest): string[] {
  const storage =
    kind === 'Application'
      ? applicationSpec.shape.storage.safeParse((spec as Partial<ApplicationSpec>)?.storage)
      : undefined;
  return Object.values(storage?.data ?? {}).flatMap((store) => store.volumes ?? []);
}

/**
 * Lists Hookline's volumes, and gets by name any other that a spec lists: one that an administrator offers may lack our
 * label.
 */
async function volumesFor(kube: Kube, manifests: Manifest[]): Promise<Volume[]> {
  const ours = await kube.list(volumes, { labelSelector: `${labels.managedBy}=${manager}` });
  const listed = manifests.flatMap(volumesListedBy);
  const others = new Set(listed).difference(new Set(ours.map(({ metadata }) => metadata.name)));
  const found = await Promise.all([...others].map((name) => kube.get(volumes, { name })));
  return [...ours, ...found.filter((volume) => volume !== undefined)];
}

/** Reads the objects and ledgers of the models that the manifests name, and of the models related to those. */
export async function survey(kube: Kube, manifests: Manifest[], options: StateOptions): Promise<Survey> {
  const named = manifests.flatMap(modelsNamedBy);
  const ledgers = await loadLedgers(kube, named, options);
  const names = [...new Set([...named, ...ledgers.models().map(({ name }) => name)])];
  const list = async <T extends KubeObject>(resource: Resource<T>, labelSelector?: string) =>
    (await Promise.all(names.map((namespace) => kube.list(resource, { namespace, labelSelector })))).flat();
  const [kubernetes, sets, theirClaims, ours, found, ...objects] = await Promise.all([
    kube.version(),
    list(statefulSets, labels.application),
    list(claims, labels.application),
    volumesFor(kube, manifests),
    Promise.all(names.map((name) => kube.get(models, { name }))),
    list(applications),
    list(relations),
    list(secrets, `${labels.readable}=true`),
    list(configMaps, `${labels.readable}=true`),
  ]);
  const existing = found.filter((model) => model !== undefined);
  // Refuse to plan if a running Model has no ledger, or everything in it would be shown as new.
  const lost = existing.find(({ metadata, status }) => status?.uuid && !ledgers.model(metadata.name));
  if (lost) throw noLedgers(lost.metadata.name, options);
  return {
    world: new World([...existing, ...objects.flat()]),
    ledgers,
    sets,
    claims: theirClaims,
    volumes: ours,
    kubernetes,
  };
}
