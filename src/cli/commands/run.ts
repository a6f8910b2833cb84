import { randomBytes } from 'node:crypto';
import type { Action } from '../../api/action.ts';
import { splitUnit, unitName } from '../../api/names.ts';
import { keepOnly, own } from '../../api/records.ts';
import { verdictOf, waiting } from '../../api/verdict.ts';
import { allowsOnly } from '../../charm/action-schemas.ts';
import { suggest } from '../../charm/suggest.ts';
import { actions, applications, secrets } from '../../kube/resources.ts';
import { overlaid, paramsFrom } from '../arguments/action-params.ts';
import { assignments } from '../arguments/assignments.ts';
import { printDryRun, write } from '../cluster/change.ts';
import { runningCharm, type StateOptions } from '../cluster/ledgers.ts';
import {
  find,
  findUnit,
  namespaceOf,
  type Options,
  openSession,
  type Session,
  sessionIfAny,
} from '../cluster/session.ts';
import { withText } from '../manifests/reading.ts';
import { readMapping } from '../manifests/yaml-file.ts';
import { standingOf } from '../status/standing.ts';
import { printData } from '../terminal/output.ts';
import { note, say } from '../terminal/terminal.ts';
import { Interrupted, interruptible, until } from '../terminal/waiting.ts';

interface RunOptions extends Options, StateOptions {
  params?: string;
  paramFrom?: string[];
  stringArgs?: boolean;
  timeout?: string;
  detach?: boolean;
  dryRun?: boolean;
}

/** Results are often passwords, so they are not left lying about. */
const keptSeconds = { followed: 600, detached: 86_400 };

async function specFor(unit: string, name: string, words: string[], schema: unknown, options: RunOptions) {
  const typed = paramsFrom(assignments(words, 'PARAMETER=VALUE'), schema, options.stringArgs);
  const file = options.params === undefined ? undefined : await readMapping(options.params);
  const isText = (path: readonly string[]) => allowsOnly('string', schema, path);
  const given = overlaid(file ? withText(file, isText) : {}, typed) as Record<string, unknown>;
  const params = keepOnly(given, (value) => value !== null);
  const fromSecrets = assignments(options.paramFrom, 'PARAMETER=SECRET[:KEY]').map(([parameter, text]) => {
    const [secretName, key] = text.split(':');
    return [parameter, { secretName, key }];
  });
  return {
    unit,
    name,
    params: Object.keys(params).length > 0 ? params : undefined,
    paramsFrom: fromSecrets.length > 0 ? Object.fromEntries(fromSecrets) : undefined,
    timeout: options.timeout,
    ttlSecondsAfterFinished: options.dryRun ? undefined : keptSeconds[options.detach ? 'detached' : 'followed'],
  };
}

/** Prints each line of `action-log` once. Status holds only the latest, so their place in it says nothing. */
function logPrinter(): (action: Action) => void {
  let before: string[] = [];
  return ({ status }) => {
    const lines = (status?.log ?? []).map(({ at, message }) => `${at} ${message}`);
    const overlaps = (start: number) => before.slice(start).every((line, index) => line === lines[index]);
    const start = [...before.keys()].find(overlaps) ?? before.length;
    for (const line of lines.slice(before.length - start)) note(line);
    if (lines.length > 0) before = lines;
  };
}

async function follow({ kube }: Session, created: Action, signal: AbortSignal): Promise<Action> {
  const subject = `action/${created.metadata.name}`;
  const printLog = logPrinter();
  let latest = created;
  const look = async () => {
    const action = await kube.get(actions, created.metadata);
    if (!action) throw new Error(`${subject} was deleted, which cancelled it`);
    latest = action;
    printLog(action);
    if (action.status?.finishedAt) return verdictOf(action);
    const { reason, message } = await standingOf(kube, action);
    return waiting(reason, message);
  };
  await until(subject, look, { signal }).catch(async (error: unknown) => {
    if (!signal.aborted) throw error;
    await kube.remove(actions, created.metadata);
    throw new Interrupted(`cancelled ${subject}`);
  });
  return latest;
}

async function resultsOf({ kube, namespace }: Session, { status }: Action): Promise<unknown> {
  const secret = status?.resultsSecret ? await kube.get(secrets, { namespace, name: status.resultsSecret }) : undefined;
  const text = Buffer.from(secret?.data?.['results.json'] ?? '', 'base64').toString();
  return text ? JSON.parse(text) : undefined;
}

export async function run(options: RunOptions, target: string, name: string, words: string[]): Promise<void> {
  const numbered = splitUnit(target);
  const unit = numbered ? unitName(numbered.application, numbered.number) : target;
  const application = numbered?.application ?? /^(.+)\/leader$/.exec(target)?.[1];
  if (!application) {
    throw new Error(`${JSON.stringify(target)} is not a unit: write APPLICATION/NUMBER or APPLICATION/leader`);
  }

  const namespace = await namespaceOf(options);
  const session = options.dryRun ? await sessionIfAny(options) : await openSession(options);
  const app = options.dryRun
    ? await session?.kube.get(applications, { namespace, name: application })
    : session && (await find(session, applications, application));
  const charm = session && app && (await runningCharm(session, app, options));
  if (/[^a-z0-9-]/.test(name)) {
    const hint = charm ? `; ${suggest(name, Object.keys(charm.actions))}` : '';
    throw new Error(
      `an action's name is lower-case letters, digits and hyphens, unlike ${JSON.stringify(name)}${hint}`,
    );
  }
  const spec = await specFor(unit, name, words, own(charm?.actions ?? {}, name), options);
  const suffix = options.dryRun ? '' : `-${randomBytes(3).toString('hex')}`;
  const metadata = { name: `${application}-${name}${suffix}`, namespace };
  const change = { resource: actions, before: undefined, after: { metadata, spec } };
  if (options.dryRun || !session) return printDryRun(change, options);

  if (numbered && numbered.number >= (app?.spec.scale ?? 0)) await findUnit(session, unit);
  if (options.detach) return say(`action/${(await write(session, change)).metadata.name} created`);
  const action = await interruptible(async (signal) => follow(session, await write(session, change), signal));
  const results = await resultsOf(session, action);
  if (results || options.output) printData(results ?? {}, options.output ?? 'yaml');
  if (action.status?.phase === 'Failed') throw new Error(`action ${name}: ${verdictOf(action).message}`);
}
