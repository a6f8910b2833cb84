/** A Juju model as an adoption sees it: its dump, and what its namespace and its pods hold. */
import type { Claim, Namespace, Pod, Secret, StatefulSet, Volume } from '../../../api/kubernetes.ts';
import { splitUnit } from '../../../api/names.ts';
import { own } from '../../../api/records.ts';
import { claimName, type Identity } from '../../../workload/objects/names.ts';
import { instanceOf } from '../../../workload/objects/statefulset.ts';
import { slotOfClaim } from '../../../workload/volumes/ownership.ts';
import type { LocalCharm, Upload } from '../../cluster/upload.ts';
import type { Dump, DumpedApplication, DumpedResource, DumpedRevision, DumpedUnit } from './dump.ts';

export interface JujuApplication {
  dumped: DumpedApplication;
  set?: StatefulSet;
  pods: Pod[];
  charm?: LocalCharm;
  /** By resource, what a unit has fetched with `resource-get`. */
  files: Record<string, Upload>;
}

/** One that no obstacle stands against. */
export type Adoptable = Required<JujuApplication>;

export interface JujuModel<App = JujuApplication> {
  dump: Dump;
  namespace: Namespace;
  applications: App[];
  claims: Claim[];
  volumes: Volume[];
  secrets: Secret[];
  /** The Kubernetes users that Juju's controller acts as. */
  jujuUsers: string[];
  /** The one that this command acts as. */
  ownUser: string;
  /** For each unit whose agent has been stopped, the mark that it committed last. */
  marks: Record<string, string>;
}

/** On the namespace of a model, and on that of its controller. */
export const controllerId = 'controller.juju.is/id';
export const jujuModelLabel = 'model.juju.is/name';

/** The key in a unit's charm state that holds its mark. A dump with that mark was taken after the agent stopped. */
export const markKey = 'hookline-adoption';

export const unitsOf = (dump: Dump): DumpedUnit[] => dump.applications.flatMap(({ units }) => units);

export const numberOf = ({ name }: Pick<DumpedUnit, 'name'>): number => splitUnit(name)?.number ?? 0;

export const leads = (unit: DumpedUnit): boolean => unit['uniter-state'].leader;

/** The units for which Juju may have committed more than the dump holds. */
export const staleUnits = ({ dump, marks }: JujuModel<unknown>): DumpedUnit[] =>
  unitsOf(dump).filter((unit) => own(marks, unit.name) !== (unit['charm-state'][markKey] ?? null));

/** Juju's instance id is kept, and so the claims keep their names. */
export const identityOf = ({ config }: Dump, set: StatefulSet): Identity => ({
  model: config.name,
  modelUuid: config.uuid,
  name: set.metadata.name,
  instance: instanceOf(set),
});

/** With those that a scale-down has left. */
export const claimsOf = ({ dump, claims }: JujuModel<unknown>, set: StatefulSet): Claim[] =>
  claims.filter((claim) => {
    const { store, unit } = slotOfClaim(claim);
    return claim.metadata.name === claimName(identityOf(dump, set), store, unit);
  });

export const volumeOf = ({ volumes }: JujuModel<unknown>, { spec }: Claim): Volume | undefined =>
  volumes.find(({ metadata }) => metadata.name === spec?.volumeName);

export function charmOrigin(app: DumpedApplication): {
  name: string;
  revision: number;
  isLocal: boolean;
  base: string;
} {
  const [, source, name = '', revision] = /^(\w+):(?:.*\/)?(.+)-(\d+)$/.exec(app['charm-url']) ?? [];
  const [, system, release] = app['charm-origin'].platform.split('/');
  return { name, revision: Number(revision), isLocal: source === 'local', base: `${system}@${release}` };
}

export const isFromCharmhub = (resource: DumpedResource): boolean =>
  resource['application-revision'].origin === 'store';

/** The first container that runs an image resource. */
export const containerOf = ({ charm }: LocalCharm, resource: string): string | undefined =>
  Object.keys(charm.containers).find((name) => charm.containers[name]?.resource === resource);

/** The resources that neither Charmhub nor the StatefulSet has, so that they must be read from a pod. */
export const resourcesInPods = ({ resources }: DumpedApplication, charm: LocalCharm): DumpedResource[] =>
  resources.filter(
    (one) => !isFromCharmhub(one) && one['application-revision'].fingerprint && !containerOf(charm, one.name),
  );

/** A revision's content, in base64. Undefined if it is in another back end, or its Secret is gone. */
export function contentOf(
  { dump, secrets }: JujuModel<unknown>,
  { content, 'value-ref': ref }: DumpedRevision,
): Record<string, string> | undefined {
  if (ref?.['backend-id'] !== dump.config.uuid) return content;
  return secrets.find(({ metadata }) => metadata.name === ref['revision-id'])?.data;
}
