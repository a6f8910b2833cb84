/** Runs an action by creating an Action, and reads its log and its results. */

import { randomBytes } from 'node:crypto';
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { splitUnit, unitName } from '../../api/names.ts';
import { own, unlessEmpty } from '../../api/records.ts';
import { verdictOf, waiting } from '../../api/verdict.ts';
import { suggest } from '../../charm/suggest.ts';
import { actions, applications, secrets } from '../../kube/resources.ts';
import { type Change, write } from '../cluster/change.ts';
import { runningCharm, type StateOptions } from '../cluster/ledgers.ts';
import { standingOf } from '../cluster/outage.ts';
import { find, findUnit, type Session } from '../cluster/session.ts';
import { Interrupted, until, type WaitOptions } from '../cluster/waiting.ts';

export interface ActionRequest {
  /** `APP/N`, `APP-N` or `APP/leader`. */
  unit: string;
  name: string;
  params?: Record<string, unknown>;
  paramsFrom?: Action['spec']['paramsFrom'];
  /** How long the action may run, as a duration. */
  timeout?: string;
}

export interface ActionResult {
  action: Action;
  /** What the charm gave to `action-set`, if anything. */
  results: unknown;
  /** Set if the action failed. It may have results even so. */
  failure?: string;
}

/** How long a finished Action is kept. Its results are often passwords, so that is not long. */
const keptSeconds = { followed: 600, detached: 86_400 };

/** `number` is undefined for `APP/leader`, which the operator resolves. */
export function parseActionUnit(text: string): { unit: string; application: string; number?: number } {
  const numbered = splitUnit(text);
  if (numbered) return { ...numbered, unit: unitName(numbered.application, numbered.number) };
  const application = /^(.+)\/leader$/.exec(text)?.[1];
  if (application) return { unit: text, application };
  throw new Error(`${JSON.stringify(text)} is not a unit: write APPLICATION/NUMBER or APPLICATION/leader`);
}

/** The schema of an action's parameters, if the caller may read the charm. Throws if no action can have this name. */
export async function actionSchema(
  session: Session | undefined,
  app: Application | undefined,
  name: string,
  options: StateOptions,
): Promise<unknown> {
  const charm = session && app && (await runningCharm(session, app, options));
  if (/[^a-z0-9-]/.test(name)) {
    const hint = charm ? `; ${suggest(name, Object.keys(charm.actions))}` : '';
    throw new Error(
      `an action's name is lower-case letters, digits and hyphens, unlike ${JSON.stringify(name)}${hint}`,
    );
  }
  return own(charm?.actions ?? {}, name);
}

/** Needs no cluster. The Action has a fixed name and is kept for ever, as suits a manifest in Git. */
export function prepareAction(namespace: string, request: ActionRequest): Change<Action> {
  const { name, params = {}, paramsFrom = {}, timeout } = request;
  const { unit, application } = parseActionUnit(request.unit);
  const spec = { unit, name, params: unlessEmpty(params), paramsFrom: unlessEmpty(paramsFrom), timeout };
  return {
    resource: actions,
    before: undefined,
    after: { metadata: { name: `${application}-${name}`, namespace }, spec },
  };
}

/** The Action for one run. Throws if its unit neither exists nor is on its way. */
async function prepareRun(
  session: Session,
  request: ActionRequest,
  ttlSecondsAfterFinished: number,
): Promise<Change<Action>> {
  const { unit, application, number } = parseActionUnit(request.unit);
  const app = await find(session, applications, application);
  if (number !== undefined && number >= app.spec.scale) await findUnit(session, unit);
  const change = prepareAction(session.namespace, request);
  const { metadata, spec } = change.after;
  const name = `${metadata.name}-${randomBytes(3).toString('hex')}`;
  return {
    ...change,
    after: { metadata: { ...metadata, name }, spec: { ...(spec as object), ttlSecondsAfterFinished } },
  };
}

/** Reports each line of `action-log` once. Status keeps only the latest lines, so new ones are found by overlap. */
function logReporter({ onProgress }: Session): (action: Action) => void {
  let before: string[] = [];
  return ({ status }) => {
    const lines = (status?.log ?? []).map(({ at, message }) => `${at} ${message}`);
    const overlaps = (start: number) => before.slice(start).every((line, index) => line === lines[index]);
    const start = [...before.keys()].find(overlaps) ?? before.length;
    for (const line of lines.slice(before.length - start)) onProgress({ kind: 'log', message: line });
    if (lines.length > 0) before = lines;
  };
}

async function follow(session: Session, created: Action, options: WaitOptions): Promise<Action> {
  const { kube } = session;
  const subject = `action/${created.metadata.name}`;
  const reportLog = logReporter(session);
  let latest = created;
  const look = async () => {
    const action = await kube.get(actions, created.metadata);
    if (!action) throw new Error(`${subject} was deleted, which cancelled it`);
    latest = action;
    reportLog(action);
    if (action.status?.finishedAt) return verdictOf(action);
    const { reason, message } = await standingOf(session, action);
    return waiting(reason, message);
  };
  await until(session, subject, look, options);
  return latest;
}

async function resultsOf({ kube, namespace }: Session, { status }: Action): Promise<unknown> {
  const secret = status?.resultsSecret ? await kube.get(secrets, { namespace, name: status.resultsSecret }) : undefined;
  const text = Buffer.from(secret?.data?.['results.json'] ?? '', 'base64').toString();
  return text ? JSON.parse(text) : undefined;
}

/** Creates the Action, and does not wait for it. */
export async function startAction(
  session: Session,
  request: ActionRequest,
  manner: keyof typeof keptSeconds = 'detached',
): Promise<Action> {
  return write(session, await prepareRun(session, request, keptSeconds[manner]));
}

/** Waits until an Action has finished. If the wait ends first, the action goes on. */
export async function awaitAction(session: Session, created: Action, options: WaitOptions): Promise<ActionResult> {
  const action = await follow(session, created, options);
  const failure = action.status?.phase === 'Failed' ? verdictOf(action).message : undefined;
  return { action, results: await resultsOf(session, action), failure };
}

/** Creates the Action, and waits until it has finished. An interruption deletes it, which cancels it. */
export async function runAction(session: Session, request: ActionRequest): Promise<ActionResult> {
  const change = await prepareRun(session, request, keptSeconds.followed);
  return session.interruptible(async (signal) => {
    const created = await write(session, change);
    return awaitAction(session, created, { signal }).catch(async (error: unknown) => {
      if (!signal.aborted) throw error;
      await session.kube.remove(actions, created.metadata);
      throw new Interrupted(`cancelled action/${created.metadata.name}`);
    });
  });
}
