/**
 * Passes a stall on: an object that waits for a Stalled object is Stalled too, names it, and recovers when it does.
 * Helm gives up only once nothing in a release is still in progress, so it would otherwise wait until its timeout.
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

/** The objects that this one waits for. Only those in its own namespace: a tenant may not read another's status. */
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

/** A stall that was passed on is not a cause, so two objects can never keep each other stalled. */
const isRootCause = ({ kind, reason }: Verdict): boolean => kind === 'stalled' && reason !== 'DependencyStalled';

/** Turns a wait into `DependencyStalled` if anything that it waits for, however indirectly, is Stalled. */
export function withStalledCause(view: View, object: Waiter, verdict: Verdict): Verdict {
  if (verdict.kind !== 'waiting' || !hasTrait(verdict, 'waitsOnOthers')) return verdict;
  const reached = new Map([[object.metadata.uid, object]]);
  for (const waiter of reached.values()) {
    for (const other of dependenciesOf(view, waiter)) {
      const theirs = verdictOf(other);
      if (theirs.kind === 'ready' || reached.has(other.metadata.uid)) continue;
      if (isRootCause(theirs)) {
        const { message } = theirs;
        const cause = `${other.kind} ${other.metadata.name} is stalled`;
        // The same words are not printed twice.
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

/**
 * Keeps an Application from turning Ready while its Model's status still shows a stall whose cause has gone. Helm or
 * Flux would otherwise finish waiting for the Application, find the Model Stalled, and fail the very change that fixed it.
 */
export function untilModelFollows(view: View, object: Application): Verdict | undefined {
  const { namespace = '', uid } = object.metadata;
  const { models, applications, relations } = view.cluster;
  const model = models.get({ name: namespace });
  if (!model || verdictOf(model).kind !== 'stalled' || verdictOf(object).kind === 'ready') return undefined;
  // In these two cases the stall is the Model's own, and lasts.
  if (model.metadata.deletionTimestamp || !view.ledgers.model(namespace)) return undefined;
  const members = [...applications.by('namespace', namespace), ...relations.by('namespace', namespace)];
  if (members.some((other) => other.metadata.uid !== uid && isRootCause(verdictOf(other)))) return undefined;
  return waiting('Recovering', "waiting for its Model's status to follow", view.now() + 100);
}
