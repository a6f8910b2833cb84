/** Waiting for the cluster, and being interrupted. */
import { durationMs } from '../../api/quantities.ts';
import { messageOf } from '../../api/text.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';
import { pause } from '../../kube/backoff.ts';
import { ConnectionError, hasCode } from '../../kube/errors.ts';
import { type Standing, withAge } from '../status/standing.ts';
import { progress } from './terminal.ts';

export class Interrupted extends Error {
  override readonly name = 'Interrupted';
}

/** While `work` runs, a first Ctrl-C only aborts the signal, so writes that belong together stay together. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = () => controller.abort(new Interrupted('interrupted'));
  process.once('SIGINT', abort).once('SIGTERM', abort);
  try {
    return await work(controller.signal);
  } finally {
    process.off('SIGINT', abort).off('SIGTERM', abort);
  }
}

export interface Patience {
  /** A duration; without one there is no limit. */
  timeout?: string;
  /** When the timeout began, if not now. */
  since?: number;
  signal?: AbortSignal;
}

function whileAway(error: unknown): Verdict {
  if (error instanceof ConnectionError || hasCode(error, 429, 500, 502, 503, 504)) {
    return waiting('Unreachable', messageOf(error));
  }
  throw error;
}

/**
 * Looks until the verdict is no longer `waiting`, and says why each time that the reason changes. It polls, so it needs
 * no right but `get`, and outlasts a restart of the API server.
 */
export async function until(subject: string, look: () => Promise<Standing>, patience: Patience): Promise<Standing> {
  const { timeout, signal = new AbortController().signal } = patience;
  const startedAt = Date.now();
  const deadline = (patience.since ?? startedAt) + (timeout === undefined ? Infinity : durationMs(timeout));
  const tell = progress();
  for (;;) {
    const verdict = await look().catch(whileAway);
    if (verdict.kind !== 'waiting') return verdict;
    const waitedMs = Date.now() - startedAt;
    const isUnseen = verdict.reason === 'NotObserved';
    const why = isUnseen ? `${verdict.message}; is its controller running?` : verdict.message;
    if (Date.now() >= deadline)
      throw new Error(`gave up waiting for ${subject} after ${timeout}: ${withAge({ ...verdict, message: why })}`);
    // Every change is unseen for a moment, which is not worth a line.
    if (!isUnseen || waitedMs > 3000) tell(`${subject}: ${why}`);
    await pause(Math.min(100 + waitedMs / 10, 1000, deadline - Date.now()), signal);
    if (signal.aborted) throw new Interrupted(`stopped waiting for ${subject}; the cluster carries on`);
  }
}
