/** The results of `run` and `exec`, as Juju prints them. */
import { unlessEmpty } from '../../api/records.ts';
import { toYaml } from '../../api/yaml.ts';
import { note } from '../terminal/terminal.ts';
import { print, taskTime } from './output.ts';
import type { Options } from './session.ts';

export interface Task {
  id: string;
  log?: string[];
  message?: string;
  /** With `return-code`, `stdout` and `stderr`. */
  results?: Record<string, unknown>;
  status: 'completed' | 'failed';
  timing: { completed?: string; enqueued?: string; started?: string };
  unit: string;
}

export function timing(
  ...times: [enqueued?: string | number, started?: string | number, completed?: string | number]
): Task['timing'] {
  const [enqueued, started, completed] = times.map((time) => (time ? taskTime(time) : undefined));
  return { completed, enqueued, started };
}

const asLines = (text: unknown): string => (text ? String(text).replace(/\n?$/, '\n') : '');

function plainText({ id, status, message, results = {} }: Task): string {
  const { stdout, stderr, 'return-code': _, ...own } = results;
  const failure = status === 'failed' ? `Action id ${id} failed: ${message}` : '';
  return asLines(failure) + (unlessEmpty(own) ? toYaml(own) : '') + asLines(stdout) + asLines(stderr);
}

/**
 * Juju exits 0 when it could not even queue a task, and `jubilant` depends on that: it raises `ValueError` for an empty
 * result, and `CLIError` for any other exit code.
 */
export function reportUnscheduled(reasons: string[]): void {
  if (reasons.length > 0) note(`Some tasks could not be scheduled:\n${reasons.join('\n')}`);
}

export const timedOut = (units: string[]): Error =>
  new Error(`timed out waiting for results from: ${units.map((unit) => `unit ${unit}`).join(', ')}`);

/** Throws if a task did not end with the return code 0. As in Juju, `action-fail` alone does not fail the command. */
export function reportTasks(options: Options, tasks: Task[]): void {
  if (tasks.length === 0) return;
  const text = (task: Task) => (tasks.length > 1 ? `${task.unit}:\n${plainText(task)}\n` : plainText(task));
  print(options, Object.fromEntries(tasks.map((task) => [task.unit, task])), () => tasks.map(text).join(''));
  const failures = tasks.flatMap(({ id, results, message }) => {
    const code = results?.['return-code'];
    return code === 0
      ? []
      : ` - id "${id}" ${code === undefined ? `with no return code: ${message}` : `with return code ${code}`}`;
  });
  if (failures.length > 0)
    throw new Error(`the following task${failures.length > 1 ? 's' : ''} failed:\n${failures.join('\n')}`);
}
