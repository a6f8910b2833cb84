import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { unitName } from '../../../api/names.ts';
import { durationMs } from '../../../api/quantities.ts';
import { applications } from '../../../kube/resources.ts';
import { jujuName } from '../../../views/names.ts';
import { isObstacle } from '../../cluster/obstacles.ts';
import { find, findUnit, type Session } from '../../cluster/session.ts';
import { execInUnit } from '../../operations/exec.ts';
import { sentenceFor } from '../failure.ts';
import { UsageError } from '../flags.ts';
import { modelOf, type Options, openModel } from '../session.ts';
import { reportTasks, reportUnscheduled, type Task, timedOut, timing } from '../tasks.ts';

interface ExecOptions extends Options {
  wait: string;
  unit?: string[];
  application?: string[];
  app?: string[];
}

/** One word is a script. Of several, each stays one word and is not expanded, but `|` and `&&` still work, as in Juju. */
export function scriptFrom(words: string[]): string {
  if (words.length === 1) return words[0] ?? '';
  const escaped = words.map((word) => word.replace(/["$\\]/g, '\\$&'));
  return escaped.map((word) => (/\s/.test(word) ? `"${word}"` : word)).join(' ');
}

function resultsFrom(stream: string, bytes: Buffer): Record<string, string> {
  if (bytes.length === 0) return {};
  return isUtf8(bytes)
    ? { [stream]: bytes.toString() }
    : { [stream]: bytes.toString('base64'), [`${stream}-encoding`]: 'base64' };
}

/** As in Juju, a command for a unit whose pod is not up waits for it. */
async function runOn(session: Session, unit: string, command: string[]): Promise<Task> {
  const [taskId, enqueued] = [`exec-${randomBytes(3).toString('hex')}`, Date.now()];
  const streams = { stdout: new PassThrough(), stderr: new PassThrough() };
  const output = Promise.all([buffer(streams.stdout), buffer(streams.stderr)]);
  let [started, code] = [enqueued, 0];
  for (let isDone = false; !isDone; ) {
    started = Date.now();
    try {
      code = await execInUnit(session, unit, { command, taskId }, streams);
      isDone = true;
    } catch (error) {
      if (!isObstacle(error, 'podNotRunning') && !isObstacle(error, 'notFound')) throw error;
      await sleep(500);
    }
  }
  for (const stream of Object.values(streams)) stream.end();
  const [stdout, stderr] = await output;
  return {
    id: taskId,
    results: { 'return-code': code, ...resultsFrom('stderr', stderr), ...resultsFrom('stdout', stdout) },
    status: 'completed',
    timing: timing(enqueued, started, Date.now()),
    unit,
  };
}

async function unitsOf(session: Session, application: string): Promise<string[]> {
  const { spec } = await find(session, applications, application);
  return Array.from({ length: spec.scale }, (_, number) => unitName(application, number));
}

/** A unit that its application is about to have counts, although its object may not exist yet. */
async function resolveUnit(session: Session, name: string): Promise<string> {
  if ((await unitsOf(session, name.split('/')[0] ?? '')).includes(name)) return name;
  return jujuName(await findUnit(session, name));
}

export async function exec(options: ExecOptions, words: string[]): Promise<void> {
  const [named, apps] = [options.unit ?? [], [...(options.application ?? []), ...(options.app ?? [])]];
  if (named.length + apps.length === 0) throw new UsageError('name a target, with --unit or --application');
  const invalid = named.find((name) => !/^[^/]+\/(\d+|leader)$/.test(name));
  if (invalid) throw new UsageError(`${JSON.stringify(invalid)} is not a valid unit name`);
  const session = await openModel(options);
  await modelOf(session);
  const unscheduled: string[] = [];
  const orNone = (error: unknown) => {
    if (!isObstacle(error, 'notFound')) throw error;
    unscheduled.push(sentenceFor(error));
    return [];
  };
  const found = await Promise.all([
    ...named.map((name) => resolveUnit(session, name).catch(orNone)),
    ...apps.map((name) => unitsOf(session, name)),
  ]);
  reportUnscheduled(unscheduled);

  // A command that nobody waits for any more is killed, or it would keep the unit's hooks from running.
  const waitMs = Math.min(durationMs(options.wait), 2 ** 31 - 1);
  const command = ['timeout', '-s', 'KILL', String(Math.ceil(waitMs / 1000)), 'bash', '-c', scriptFrom(words)];
  const late = new Set(found.flat());
  const tasks = Promise.all([...late].map((unit) => runOn(session, unit, command).finally(() => late.delete(unit))));
  const done = await Promise.race([tasks, sleep(waitMs)]);
  if (!done) throw timedOut([...late]);
  reportTasks(options, done);
}
