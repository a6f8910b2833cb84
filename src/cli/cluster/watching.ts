/** Yields a model's contents each time that they change. It is a file of its own, so that only `--watch` loads caches. */
import { pino } from 'pino';
import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { pause } from '../../kube/backoff.ts';
import { Cache } from '../../kube/cache.ts';
import { applications, models, type Resource, relations, units } from '../../kube/resources.ts';
import type { ModelContents } from '../../views/status.ts';
import { outageOf } from './outage.ts';
import { type Session, stepReporter } from './session.ts';

const redrawMs = 250;
/** The operator's Lease is polled, since no watched object changes when the operator stops. */
const outageCheckMs = 2000;

export async function* watchModel(session: Session, first: ModelContents): AsyncGenerator<ModelContents> {
  const { kube, namespace } = session;
  const log = pino({ enabled: false });
  let changed = true;
  async function follow<T extends KubeObject>(resource: Resource<T>, scope: { namespace: string } | { name: string }) {
    const cache = new Cache(kube, resource, { log, ...scope });
    cache.onChange(() => {
      changed = true;
    });
    await cache.start();
    return cache;
  }
  const model = first.model && (await follow<Model>(models, { name: namespace }));
  const caches = await Promise.all([
    follow<Application>(applications, { namespace }),
    follow<Unit>(units, { namespace }),
    follow<Relation>(relations, { namespace }),
  ]);
  const warn = stepReporter(session);
  let { outage } = first;
  let checkAt = Date.now() + outageCheckMs;
  for (const { signal } = new AbortController(); ; await pause(redrawMs, signal)) {
    if (!caches.every(({ healthy }) => healthy)) warn('the watch is broken, so this may be out of date; trying again');
    if (Date.now() >= checkAt) {
      const objects = [...(model?.list() ?? []), ...caches[0].list()];
      // If the API server is unreachable, keep the last answer: the broken watch has been reported above.
      outage = await outageOf(session, objects).catch(() => outage);
      checkAt = Date.now() + outageCheckMs;
      changed = true;
    }
    if (!changed) continue;
    changed = false;
    const contents = { applications: caches[0].list(), units: caches[1].list(), relations: caches[2].list() };
    yield { name: namespace, model: model?.list()[0], ...contents, outage };
  }
}
