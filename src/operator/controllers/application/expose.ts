/** Keeps an application's exposing Service and Ingress in line with `spec.expose`. */
import type { KubeObject } from '../../../api/kubernetes.ts';
import type { CacheReader } from '../../../kube/cache.ts';
import { ingresses, type Resource, services } from '../../../kube/resources.ts';
import type { ApplicationLedger } from '../../../lifecycle/ledger/ledger.ts';
import { type Exposure, exposure, needsNewService } from '../../../workload/objects/exposure.ts';
import { exposedName, isLabelledFor } from '../../../workload/objects/names.ts';
import type { Operator, View } from '../../context.ts';
import { ensureChild, refusable } from './child.ts';
import { ownersFor } from './children.ts';

export function liveExposure({ cluster }: View, app: ApplicationLedger): Exposure {
  const ours = <T extends KubeObject>(cache: CacheReader<T>) => {
    const object = cache.get({ namespace: app.model, name: exposedName(app.name) });
    return object && isLabelledFor(app, object) ? object : undefined;
  };
  return { service: ours(cluster.services), ingress: ours(cluster.ingresses) };
}

async function remove<T extends KubeObject>(op: Operator, resource: Resource<T>, { metadata }: T): Promise<void> {
  if (metadata.deletionTimestamp) return;
  await refusable(op, `delete ${resource.kind} ${metadata.name}`, () =>
    op.kube.remove(resource, metadata, { uid: metadata.uid }),
  );
}

/** Deletes what the accepted spec no longer asks for, and a Service that cannot be changed into what it asks for. */
export async function removeSurplusExposure(op: Operator, app: ApplicationLedger): Promise<void> {
  const { expose } = app.accepted;
  const { service, ingress } = liveExposure(op, app);
  if (ingress && expose?.type !== 'Ingress') await remove(op, ingresses, ingress);
  if (service && (!expose || needsNewService(service, expose))) await remove(op, services, service);
}

export async function ensureExposure(op: Operator, app: ApplicationLedger): Promise<void> {
  await removeSurplusExposure(op, app);
  const { expose } = app.accepted;
  const own = op.cluster.services.get({ namespace: app.model, name: app.name });
  const owners = expose && ownersFor(op, app);
  if (!expose || !owners || !own || !isLabelledFor(app, own)) return;
  const { service, ingress } = exposure(app, owners, expose, own, liveExposure(op, app));
  // The Service goes first, so that an Ingress never leads to somebody else's of that name.
  if (service) await ensureChild(op, app, [services, op.cluster.services], () => service);
  if (ingress) await ensureChild(op, app, [ingresses, op.cluster.ingresses], () => ingress);
}
