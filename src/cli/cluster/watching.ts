/** Yields a model's contents each time that they change. It is a file of its own, so that only `--watch` loads caches. */
import { pause } from '../../kube/backoff.ts';
import type { ModelContents } from '../../views/status.ts';
import { ModelCaches } from './model-caches.ts';
import { findModel } from './models.ts';
import { outageOf } from './outage.ts';
import { type Session, stepReporter } from './session.ts';

const redrawMs = 250;
/** For the Model, which a tenant cannot watch, and the Lease, since no watched object changes when the operator stops. */
const pollMs = 2000;

export async function* watchModel(session: Session, first: ModelContents): AsyncGenerator<ModelContents> {
  const { kube, namespace } = session;
  let changed = true;
  const caches = new ModelCaches(kube, namespace, () => {
    changed = true;
  });
  await caches.start();
  const warn = stepReporter(session);
  let { model, outage } = first;
  let checkAt = Date.now() + pollMs;
  for (const { signal } = new AbortController(); ; await pause(redrawMs, signal)) {
    if (!caches.healthy) warn('the watch is broken, so this may be out of date; trying again');
    if (Date.now() >= checkAt) {
      // If the API server is unreachable, keep the last answers: the broken watch has been reported above.
      model = ((await findModel(kube, namespace).catch(() => undefined)) ?? { model }).model;
      outage = await outageOf(session, [model, ...caches.of(namespace).applications]).catch(() => outage);
      checkAt = Date.now() + pollMs;
      changed = true;
    }
    if (!changed) continue;
    changed = false;
    yield { name: namespace, model, ...caches.of(namespace), outage };
  }
}
