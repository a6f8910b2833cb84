/** What stays after a removal. It only adds detail, so what the caller may not read is left out. */
import type { Application } from '../../api/application.ts';
import { hasEnd } from '../../api/endpoint.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { labels, leftBehindEvent } from '../../api/names.ts';
import { someOf } from '../../api/text.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { events, namespaces, relations, volumes } from '../../kube/resources.ts';
import { isRetained } from '../../workload/volumes/ownership.ts';
import { ifAnswered, inspect } from './models.ts';
import type { Session } from './session.ts';

const line = (what: string, objects: KubeObject[] = []): string[] =>
  objects.length > 0
    ? [
        `left behind, ${what} ${someOf(
          objects.map(({ metadata }) => metadata.name),
          20,
        )}`,
      ]
    : [];

/** What the operator has said of the objects that these applications' charms created. */
async function creationsOf(
  { kube }: Session,
  namespace: string,
  apps: KubeObject[],
  named: boolean,
): Promise<string[]> {
  const said = await ifAllowed(kube.list(events, { namespace, fieldSelector: `reason=${leftBehindEvent}` }));
  const lines = (said ?? [])
    .filter(({ involvedObject }) => apps.some(({ metadata }) => metadata.uid === involvedObject.uid))
    .map(({ involvedObject, message = '' }) => (named ? `${involvedObject.name}: ${message}` : message));
  return [...new Set(lines)].sort();
}

async function volumesOf({ kube }: Session, model: string, apps: Application[]): Promise<string[]> {
  const names = apps.filter(({ status }) => status?.volumes?.total).map(({ metadata }) => metadata.name);
  if (names.length === 0) return [];
  const labelSelector = `${labels.releasedFrom}=${model},${labels.application} in (${names.join(',')})`;
  const isTheirs = ({ metadata: { labels: all = {} } }: KubeObject) =>
    all[labels.releasedFrom] === model && names.includes(all[labels.application] ?? '');
  const released =
    (await ifAllowed(kube.list(volumes, { labelSelector }))) ??
    (await ifAnswered(inspect(kube, model, { of: 'Outline' })))?.volumes?.filter(isTheirs);
  return line('to be imported later: PersistentVolume', released?.filter(isRetained));
}

export async function leftByApplication(session: Session, app: Application): Promise<string[]> {
  const { namespace = '', name } = app.metadata;
  const [created, released, related] = await Promise.all([
    creationsOf(session, namespace, [app], false),
    volumesOf(session, namespace, [app]),
    ifAllowed(session.kube.list(relations, { namespace })),
  ]);
  const waiting = related?.filter(
    ({ metadata, spec }) => !metadata.deletionTimestamp && hasEnd(spec.endpoints, namespace, name),
  );
  return [...released, ...line(`waiting for another ${name}: Relation`, waiting), ...created];
}

/** `apps` are the Applications that it had. */
export async function leftByModel(session: Session, name: string, apps: Application[]): Promise<string[]> {
  const [created, released, namespace] = await Promise.all([
    creationsOf(session, name, apps, true),
    volumesOf(session, name, apps),
    ifAllowed(session.kube.get(namespaces, { name })),
  ]);
  const staying = namespace && !namespace.metadata.deletionTimestamp ? [namespace] : [];
  return [...line('with all else that is in it: Namespace', staying), ...released, ...created];
}
