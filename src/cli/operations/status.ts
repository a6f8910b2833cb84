/** Reads a model's objects, for the views to work on. */
import { applications, relations, units } from '../../kube/resources.ts';
import type { ModelContents } from '../../views/status.ts';
import { findModel } from '../cluster/models.ts';
import { outageOf } from '../cluster/outage.ts';
import { noSuchModel, type Session } from '../cluster/session.ts';

export async function readModel(session: Session): Promise<ModelContents> {
  const { kube, namespace } = session;
  const [found, ...lists] = await Promise.all([
    findModel(kube, namespace),
    kube.list(applications, { namespace }),
    kube.list(units, { namespace }),
    kube.list(relations, { namespace }),
  ]);
  if (found && !found.model && lists.flat().length === 0) throw noSuchModel(namespace);
  const outage = await outageOf(session, [found?.model, ...lists.flat()]);
  const contents = { applications: lists[0], units: lists[1], relations: lists[2] };
  return { name: namespace, model: found?.model, ...contents, outage };
}
