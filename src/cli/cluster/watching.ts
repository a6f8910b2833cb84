/** Yields a model's contents each time that they change. It is a file of its own, so that only `--watch` loads caches. */
import { pino } from 'pino';
import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { pause } from '../../kube/backoff.ts';
import { Cache } from '../../kube/cache.ts';
import { applications, type Resource, relations, units } from '../../kube/resources.ts';
import type { ModelContents } from '../../views/status.ts';
import { findModel } from './models.ts';
import { outageOf } from './outage.ts';
import { type Session, stepReporter } from './session.ts';

const redrawMs = 250;
/** For the Model, which a tenant cannot watch, and the Lease, since no watched object changes when the operator stops. */
const pollMs = 2000;

export async function* watchModel(session: Session, first: ModelContents): AsyncGenerator<ModelContents> {
  const { kube, namespace } = session;
  const log = pino({ enabled: false });
  let changed = true;
  async function follow<T extends KubeObject>(resource: Resource<T>) {
    const cache = new Cache(kube, resource, { log, namespace });
    cache.onChange(() => {
      changed = true;
    });
    await cache.start();
    return cache;
  }
  const caches = await Promise.all([
    follow<Application>(applications),
    follow<Unit>(units),
    follow<Relation>(relations),
  ]);
  const warn = stepReporter(session);
  let { model, outage } = first;
  let checkAt = Date.now() + pollMs;
  for (const { signal } = new AbortController(); ; await pause(redrawMs, signal)) {
    if (!caches.every(({ healthy }) => healthy)) warn('the watch is broken, so this may be out of date; trying again');
    if (Date.now() >= checkAt) {
      // If the API server is unreachable, keep the last answers: the broken watch has been reported above.
      model = ((await findModel(kube, namespace).catch(() => undefined)) ?? { model }).model;
      outage = await outageOf(session, [model, ...caches[0].list()]).catch(() => outage);
      checkAt = Date.now() + pollMs;
      changed = true;
    }
    if (!changed) continue;
    changed = false;
    const contents = { applications: caches[0].list(), units: caches[1].list(), relations: caches[2].list() };
    yield { name: namespace, model, ...contents, outage };
  }
}
