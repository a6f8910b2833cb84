/** The names that a model has now, for completion. */
import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Charm } from '../../charm/charm.ts';
import { applications, type Resource, relations, units } from '../../kube/resources.ts';
import { hookNamesOf } from '../../lifecycle/hooks/hook-names.ts';
import { jujuName } from '../../views/names.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { visibleModels } from '../cluster/models.ts';
import type { Session } from '../cluster/session.ts';

export interface NameContext extends StateOptions {
  session: Session;
  /** The unit or application that the command is about, if it has been typed. */
  subject?: string;
}

type Lookup = (context: NameContext) => Promise<string[]>;

const listed = ({ session: { kube, namespace } }: NameContext, resource: Resource<KubeObject>) =>
  kube.list(resource, { namespace, metadataOnly: true });

const named =
  (resource: Resource<KubeObject>, prefix = ''): Lookup =>
  async (context) =>
    (await listed(context, resource)).map(({ metadata }) => prefix + metadata.name);

const ofCharm =
  (names: (charm: Charm) => string[]): Lookup =>
  async ({ session, subject = '', ...state }) => {
    const ref = { namespace: session.namespace, name: subject.split('/')[0] ?? '' };
    const application: Application | undefined = await session.kube.get(applications, ref);
    const { runningCharm } = await import('../cluster/ledgers.ts');
    const charm = application && (await runningCharm(session, application, state));
    return charm ? names(charm) : [];
  };

async function unitNames(context: NameContext): Promise<string[]> {
  const names = (await listed(context, units)).map(jujuName);
  return [...names, ...new Set(names.map((name) => name.replace(/\d+$/, 'leader')))];
}

export const lookups = {
  models: async ({ session }) => (await visibleModels(session)).map(({ metadata }) => metadata.name),
  applications: named(applications),
  units: unitNames,
  relations: named(relations),
  relationObjects: named(relations, 'relation/'),
  actions: ofCharm(({ actions }) => Object.keys(actions)),
  hooks: ofCharm(hookNamesOf),
  options: ofCharm(({ options }) => Object.keys(options)),
} satisfies Record<string, Lookup>;

export type NameKind = keyof typeof lookups;
