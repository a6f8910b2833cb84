/**
 * Helm gives up only once nothing in a release is still in progress. So whatever waits on something that needs a
 * person is Stalled too, and names it; and it must stop being so no later than its cause does.
 */

import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { hasTrait } from '../../api/reasons.ts';
import type { Relation } from '../../api/relation.ts';
import { stalled, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import type { View } from '../context.ts';
import { applicationsOf, keyOf, refOf, targetOf } from '../state/cluster.ts';

type Waiter = Application | Relation | Action;

export const modelNotFound = (name: string): Verdict =>
  waiting('ModelNotFound', `waiting for Model ${name}, which does not exist: have an administrator apply it`);

const isRelation = (object: Waiter): object is Relation => 'endpoints' in object.spec;
const isAction = (object: Waiter): object is Action => 'unit' in object.spec;

/** In its own model only: what goes wrong in another is not its tenant's to read. */
function dependenciesOf({ cluster, ledgers }: View, object: Waiter): Waiter[] {
  const { namespace = '', name } = object.metadata;
  const isLocal = ({ metadata }: Waiter) => metadata.namespace === namespace;
  const named = (keys: string[]) => keys.flatMap((key) => cluster.applications.get(refOf(key)) ?? []).filter(isLocal);
  if (isRelation(object)) return named(applicationsOf(object));
  if (isAction(object)) return named([targetOf(object)]);
  if (ledgers.named(namespace, name)?.cleared)
    return cluster.relations.by('application', keyOf(namespace, name)).filter(isLocal);
  const awaited = (object.spec.waitFor ?? []).filter(({ kind }) => kind === 'Application');
  return named(awaited.map((other) => keyOf(namespace, other.name)));
}

/** Only a stall of an object's own counts as a cause, so two objects can never keep each other stalled. */
export function withStalledCause(view: View, object: Waiter, verdict: Verdict): Verdict {
  if (verdict.kind !== 'waiting' || !hasTrait(verdict, 'waitsOnOthers')) return verdict;
  const reached = new Map([[object.metadata.uid, object]]);
  for (const waiter of reached.values()) {
    for (const other of dependenciesOf(view, waiter)) {
      const { kind, reason, message } = verdictOf(other);
      if (kind === 'ready' || reached.has(other.metadata.uid)) continue;
      if (kind === 'stalled' && reason !== 'DependencyStalled') {
        const cause = `${other.kind} ${other.metadata.name} is stalled`;
        const said = verdict.message.includes(message)
          ? `${verdict.message} (${cause})`
          : `${verdict.message}; ${cause}: ${message}`;
        return { ...stalled('DependencyStalled', said), recheckAt: verdict.recheckAt };
      }
      reached.set(other.metadata.uid, other);
    }
  }
  return verdict;
}

/** A waiter that saw the Application Ready while its Model still told of the old fault would fail the fix. */
export function untilModelFollows(view: View, { metadata }: Application): Verdict | undefined {
  const model = view.cluster.models.get({ name: metadata.namespace ?? '' });
  const shown = model && verdictOf(model);
  if (shown?.kind !== 'stalled' || !shown.message.startsWith(`Application ${metadata.name}: `)) return undefined;
  return waiting('Recovering', "waiting for its Model's status to follow", view.now() + 100);
}
