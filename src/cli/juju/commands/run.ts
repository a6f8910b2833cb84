import type { Action } from '../../../api/action.ts';
import { keepOnly, mapValues, own } from '../../../api/records.ts';
import { verdictOf } from '../../../api/verdict.ts';
import { allowsOnly } from '../../../charm/action-schemas.ts';
import { actions, applications } from '../../../kube/resources.ts';
import { overlaid, paramsFrom } from '../../arguments/action-params.ts';
import { loadLedgers } from '../../cluster/ledgers.ts';
import { ifAnswered } from '../../cluster/models.ts';
import { isObstacle } from '../../cluster/obstacles.ts';
import { find, type Session } from '../../cluster/session.ts';
import { withText } from '../../manifests/reading.ts';
import { readMapping } from '../../manifests/yaml-file.ts';
import { type ActionResult, actionSchema, awaitAction, parseActionUnit, startAction } from '../../operations/run.ts';
import { sentenceFor } from '../failure.ts';
import { UsageError } from '../flags.ts';
import { print, taskTime } from '../output.ts';
import { inform, modelOf, type Options, openModel, state } from '../session.ts';
import { pairsIn } from '../settings-arguments.ts';
import { reportTasks, reportUnscheduled, type Task, timedOut, timing } from '../tasks.ts';
import { charmOf } from './config.ts';

interface RunOptions extends Options {
  wait: string;
  background?: boolean;
  params?: string;
  stringArgs?: boolean;
}

/** Reads `UNIT... ACTION [KEY=VALUE...]`. */
function splitWords(words: string[]): { units: string[]; name: string; pairs: [string, string][] } {
  const count = words.findIndex((word) => !/^[^=]+\/(\d+|leader)$/.test(word));
  if (count === 0)
    throw new UsageError(
      `invalid unit name ${JSON.stringify(words[0])}: write APPLICATION/NUMBER or APPLICATION/leader`,
    );
  const [name, ...rest] = count < 0 ? [] : words.slice(count);
  if (name === undefined) throw new UsageError('no action specified');
  return { units: [...new Set(words.slice(0, count))], name, pairs: Object.entries(pairsIn(rest)) };
}

async function start(
  session: Session,
  unit: string,
  name: string,
  pairs: [string, string][],
  options: RunOptions,
): Promise<Action> {
  const app = await find(session, applications, parseActionUnit(unit).application);
  const schema = await actionSchema(session, app, name, state);
  const file = options.params === undefined ? undefined : await readMapping(options.params);
  const fromFile = file ? withText(file, (path) => allowsOnly('string', schema, path)) : {};
  const given = overlaid(fromFile, paramsFrom(pairs, schema, options.stringArgs)) as Record<string, unknown>;
  const params = keepOnly(given, (value) => value !== null);
  return startAction(session, { unit, name, params }, options.background ? 'detached' : 'followed');
}

/** An Action's status has the charm's message on one line and cut short, so it is read from the ledger. */
async function messageOf({ kube, namespace }: Session, { action, failure }: ActionResult): Promise<string | undefined> {
  if (failure === undefined) return undefined;
  const app = (await ifAnswered(loadLedgers(kube, [namespace], state)))?.named(
    namespace,
    parseActionUnit(action.spec.unit).application,
  );
  return own(app?.actions ?? {}, action.metadata.name)?.finished?.failure ?? failure;
}

async function taskOf(session: Session, result: ActionResult): Promise<Task> {
  const { metadata, spec, status } = result.action;
  return {
    id: metadata.name,
    log: status?.log?.map(({ at, message }) => `${taskTime(at)} ${message}`),
    message: await messageOf(session, result),
    results: result.results as Task['results'],
    status: result.failure === undefined ? 'completed' : 'failed',
    timing: timing(metadata.creationTimestamp, status?.startedAt, status?.finishedAt),
    unit: status?.unit ?? spec.unit,
  };
}

/** An action that outlasts `--wait` goes on, as in Juju. */
async function awaitAll(session: Session, started: Action[], timeout: string): Promise<ActionResult[]> {
  const late: string[] = [];
  const results = await Promise.all(
    started.map((action) =>
      awaitAction(session, action, { timeout }).catch((error: unknown) => {
        if (!isObstacle(error, 'timedOut')) throw error;
        late.push(action.spec.unit);
        return [];
      }),
    ),
  );
  if (late.length > 0) throw timedOut(late.sort());
  return results.flat();
}

const wasRefused = ({ action }: ActionResult): boolean => verdictOf(action).reason === 'InvalidAction';

export async function run(options: RunOptions, words: string[]): Promise<void> {
  const { units, name, pairs } = splitWords(words);
  const session = await openModel(options);
  await modelOf(session);
  const [started, unscheduled]: [Action[], string[]] = [[], []];
  for (const unit of units) {
    await start(session, unit, name, pairs, options).then(
      (action) => started.push(action),
      (error: unknown) => {
        if (!isObstacle(error, 'notFound')) throw error;
        unscheduled.push(sentenceFor(error));
      },
    );
  }
  for (const { metadata, spec } of started) inform(options, `Scheduled task ${metadata.name} on ${spec.unit}`);
  const results = options.background ? [] : await awaitAll(session, started, options.wait);
  reportUnscheduled([...unscheduled, ...results.filter(wasRefused).map(({ failure = '' }) => failure)]);
  reportTasks(options, await Promise.all(results.filter((one) => !wasRefused(one)).map((one) => taskOf(session, one))));
}

export async function showTask(options: RunOptions, id: string): Promise<void> {
  const session = await openModel(options);
  for (const result of await awaitAll(session, [await find(session, actions, id)], options.wait)) {
    print(options, await taskOf(session, result));
  }
}

/** Descriptions are not stored, so each is empty. */
export async function listActions(options: Options & { schema?: boolean }, name: string): Promise<void> {
  const session = await openModel(options);
  await find(session, applications, name);
  const { actions: schemas } = await charmOf(session, name);
  if (options.schema) return print(options, schemas);
  print(
    options,
    mapValues(schemas, () => ''),
    () =>
      Object.keys(schemas)
        .map((action) => `${action}\n`)
        .join(''),
  );
}

/** Deleting an Action is what cancels it. */
export async function cancelTask(options: Options, ids: string[]): Promise<void> {
  const session = await openModel(options);
  for (const { metadata, status } of await Promise.all(ids.map((id) => find(session, actions, id)))) {
    if (status?.finishedAt) inform(options, `Task ${metadata.name} has already finished`);
    else await session.kube.remove(actions, metadata, { uid: metadata.uid });
  }
}
