/** Jobs that end without exiting: killed by a signal, stopped by the operator, or lost with their container. */
import type { Pod } from '../../api/kubernetes.ts';
import { personLeft } from '../../protocol/attach.ts';
import type { Result } from '../../protocol/requests.ts';
import type { Task, Ticket } from './hook.ts';

type Ending = Omit<Result, 'ticket'>;

/** Why a job is stopped through no fault of the charm's. The agent hands the words back as the cause. */
export const withdrawals = {
  abandoned: 'this job has been abandoned',
  relationGone: 'its relation was removed by force',
  personLeft,
};

/**
 * The causes for a job that a person interrupted, by what should happen to the hook next. Such a job counts as failed.
 */
export const byHand = { retry: 'interrupted by hand', skip: 'interrupted by hand, to be skipped' };

/**
 * Decides whether an interrupted job counts as failed. An interrupted hook runs again at once and is not recorded,
 * which is right only if the operator withdrew it or its pod is terminating. Any other cause, such as the OOM killer,
 * would strike again, so it is a failure.
 */
export function judged(task: Task, ending: Ending, terminating: boolean): Ending {
  if (ending.outcome !== 'interrupted' || task.kind === 'exec') return ending;
  const isWithdrawn = Object.values(withdrawals).includes(ending.cause ?? '');
  // An interrupted `stop` is not excused, because a terminating pod would be given it again and again.
  const isExcused = task.kind === 'hook' && (isWithdrawn || (terminating && task.hook.kind !== 'stop'));
  return isExcused ? ending : { ...ending, outcome: 'failed', cause: ending.cause ?? 'it was killed' };
}

const deaths = { outOfMemory: 'its container ran out of memory', other: 'its container died' };

/** Where to look after a failure of this cause. */
export function whereToLook(cause: string | undefined, pod: string): string {
  const isLost = Object.values(deaths).includes(cause ?? '');
  const logs = `see kubectl logs ${pod} -c charm${isLost ? ' --previous' : ''}`;
  const mayBeMemory = isLost || cause === 'killed by SIGKILL';
  return mayBeMemory ? `${logs}, and the memory limit in spec.pod.containers.charm` : logs;
}

function wasOutOfMemory(pod: Pod, since: number): boolean {
  const { state, lastState } = pod.status?.containerStatuses?.find(({ name }) => name === 'charm') ?? {};
  const exit = state?.terminated ?? lastState?.terminated;
  // The kubelet counts in whole seconds.
  return exit?.reason === 'OOMKilled' && Date.parse(exit.finishedAt ?? '') + 1000 >= since;
}

/** The result of a job whose agent restarted without reporting it. The OOM killer usually takes the whole container. */
export function lostWithContainer({ at }: Ticket, progress: Ending['progress'], pod: Pod, now: number): Ending {
  const startedAt = at ?? now;
  const cause = wasOutOfMemory(pod, startedAt) ? deaths.outOfMemory : deaths.other;
  return { startedAt, durationMs: Math.max(0, now - startedAt), outcome: 'failed', cause, progress, effects: {} };
}
