/**
 * Keeps an Action that is a sync hook from running again after it has failed. Argo CD retries a failed sync by deleting
 * its hooks and making them anew, and a migration that stopped half way may not be safe to repeat.
 */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { fingerprint } from '../../api/digest.ts';
import { isSyncHook } from '../../api/gitops.ts';
import { annotations } from '../../api/names.ts';
import { own, without } from '../../api/records.ts';
import { printable } from '../../api/text.ts';
import type { ActionRecord, ApplicationLedger, Attempt, FailedAttempt } from '../ledger/ledger.ts';

/** How many failures an application's ledger keeps after their Actions are deleted. */
const mostKept = 20;

/** Undefined unless the Action is a sync hook. `params` are as they will be sent, with the values of Secrets. */
export function attemptOf(
  { metadata, spec }: Action,
  params: string,
  { accepted }: ApplicationLedger,
  object: Application | undefined,
): Attempt | undefined {
  if (!isSyncHook(metadata)) return undefined;
  const asked = object?.metadata.annotations?.[annotations.rerun];
  return {
    task: fingerprint([spec.unit, spec.name, spec.params]),
    inputs: fingerprint([spec, params, accepted.revision, accepted.config, asked]),
  };
}

function failureOf({ attempt, started, finished }: ActionRecord): FailedAttempt[] {
  if (!attempt || !started || finished?.failure === undefined) return [];
  return [{ ...attempt, at: finished.at, failure: printable(finished.failure) }];
}

/** How the same task ended when it last ran, if it failed and nothing that could mend it has changed since. */
export function earlierFailure(app: ApplicationLedger, { task, inputs }: Attempt): FailedAttempt | undefined {
  const failures = [...(app.failedAttempts ?? []), ...Object.values(app.actions).flatMap(failureOf)];
  return failures.find((one) => one.task === task && one.inputs === inputs);
}

/** Drops an action's record. A sync hook leaves its failure behind, and being cancelled as it runs counts as one. */
export function withoutAction(app: ApplicationLedger, name: string, now: number): ApplicationLedger {
  const record = own(app.actions, name);
  if (!record) return app;
  const actions = without(app.actions, name);
  if (!record.attempt || !record.started) return { ...app, actions };
  const finished = record.finished ?? { at: now, failure: 'it was deleted while it ran', log: [] };
  const others = (app.failedAttempts ?? []).filter(({ task }) => task !== record.attempt?.task);
  const failures = [...others, ...failureOf({ ...record, finished })].slice(-mostKept);
  return { ...app, actions, failedAttempts: failures.length > 0 ? failures : undefined };
}
