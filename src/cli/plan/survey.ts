/** Reads all that a plan needs from the cluster. */
import { type ApplicationSpec, applicationSpec } from '../../api/application.ts';
import { parseEndpoint } from '../../api/endpoint.ts';
import type { Claim, KubeObject, StatefulSet, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { labels, manager } from '../../api/names.ts';
import type { Relation } from '../../api/relation.ts';
import { timestamp } from '../../api/verdict.ts';
import type { Kube } from '../../kube/client.ts';
import { ifAllowed } from '../../kube/errors.ts';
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
import type { ModelLedger } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { joinDisclosures } from '../../views/disclosure/disclosure.ts';
import { noLedgers, type StateOptions, storedLedgers } from '../cluster/ledgers.ts';
import { inspect } from '../cluster/models.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { World } from './world.ts';

export interface Survey {
  world: World;
  ledgers: LedgerIndex;
  sets: StatefulSet[];
  claims: Claim[];
  volumes: Volume[];
  kubernetes: string;
  /** The models that only have stand-ins, as the caller is not their tenant. */
  unseen: string[];
  /** The ledgers are a tenant's outlines. */
  isOutline: boolean;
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

async function listIn<T extends KubeObject>(
  kube: Kube,
  names: string[],
  resource: Resource<T>,
  labelSelector?: string,
) {
  return (await Promise.all(names.map((namespace) => kube.list(resource, { namespace, labelSelector })))).flat();
}

/** What a tenant cannot read from the API. `names` are the models whose other objects are to be read. */
interface Guarded extends Pick<Survey, 'ledgers' | 'volumes' | 'unseen'> {
  names: string[];
  models: Model[];
  objects: KubeObject[];
}

async function asAdministrator(kube: Kube, manifests: Manifest[], ledgers: LedgerIndex): Promise<Guarded> {
  const names = [...new Set([...manifests.flatMap(modelsNamedBy), ...ledgers.models().map(({ name }) => name)])];
  const [found, ours, objects] = await Promise.all([
    Promise.all(names.map((name) => kube.get(models, { name }))),
    volumesFor(kube, manifests),
    listIn(kube, names, secrets, `${labels.readable}=true`),
  ]);
  return { names, models: found.filter((model) => model !== undefined), ledgers, volumes: ours, objects, unseen: [] };
}

/** The Relations that another model must have, or a plan would end the relations that they made. */
const relationsBehind = ({ name: namespace, relations }: ModelLedger): Relation[] =>
  relations.flatMap(({ object, dying }) => {
    if (!object) return [];
    const metadata = { namespace, name: object.name, deletionTimestamp: dying && timestamp(dying.since) };
    return { kind: 'Relation', metadata, spec: { endpoints: object.endpoints } };
  });

async function asTenant(kube: Kube, manifests: Manifest[]): Promise<Guarded> {
  const names = [...new Set(manifests.map(homeOf))];
  const told = await Promise.all(names.map((name) => inspect(kube, name, { of: 'Outline' })));
  const ledgers = joinDisclosures(told);
  const others = ledgers.models().filter(({ name }) => !names.includes(name));
  const byName = new Map(told.flatMap(({ volumes = [] }) => volumes).map((volume) => [volume.metadata.name, volume]));
  return {
    ...{ names, ledgers, volumes: [...byName.values()], unseen: others.map(({ name }) => name) },
    models: told.flatMap(({ model }) => model ?? []),
    objects: [...told.flatMap(({ secrets = [] }) => secrets), ...others.flatMap(relationsBehind)],
  };
}

/** Reads the objects and ledgers of the models that the manifests name, and of the models related to those. */
export async function survey(kube: Kube, manifests: Manifest[], options: StateOptions): Promise<Survey> {
  const stored = await ifAllowed(storedLedgers(kube, manifests.flatMap(modelsNamedBy), options));
  const { names, models, objects, ...guarded } = await (stored
    ? asAdministrator(kube, manifests, stored)
    : asTenant(kube, manifests));
  const [kubernetes, sets, theirClaims, ...listed] = await Promise.all([
    kube.version(),
    listIn(kube, names, statefulSets, labels.application),
    listIn(kube, names, claims, labels.application),
    listIn(kube, names, applications),
    listIn(kube, names, relations),
    listIn(kube, names, configMaps, `${labels.readable}=true`),
  ]);
  // Refuse to plan if a running Model has no ledger, or everything in it would be shown as new.
  const lost = models.find(({ metadata, status }) => status?.uuid && !guarded.ledgers.model(metadata.name));
  if (lost) throw noLedgers(lost.metadata.name, options);
  const world = new World([...models, ...objects, ...listed.flat()]);
  return { ...guarded, isOutline: !stored, world, sets, claims: theirClaims, kubernetes };
}
