/** Polls the cluster until something is ready or stalled. */
import { durationMs } from '../../api/quantities.ts';
import { messageOf } from '../../api/text.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';
import { pause } from '../../kube/backoff.ts';
import { ConnectionError, hasCode } from '../../kube/errors.ts';
import { type Standing, withAge } from '../../views/standing.ts';
import { Obstacle } from './obstacles.ts';
import { type FrontEnd, stepReporter } from './session.ts';

export class Interrupted extends Error {
  override readonly name = 'Interrupted';
}

export interface WaitOptions {
  /** A duration; without one there is no limit. */
  timeout?: string;
  /** When the timeout began, if not now. */
  since?: number;
  signal?: AbortSignal;
}

function waitingIfUnreachable(error: unknown): Verdict {
  if (error instanceof ConnectionError || hasCode(error, 429, 500, 502, 503, 504)) {
    return waiting('Unreachable', messageOf(error));
  }
  throw error;
}

/**
 * Calls `look` until its verdict is no longer `waiting`, and reports each new message as progress. It polls instead of
 * watching, so that it needs only the right to `get`, and survives a restart of the API server.
 */
export async function until(
  frontEnd: FrontEnd,
  subject: string,
  look: () => Promise<Standing>,
  options: WaitOptions,
): Promise<Standing> {
  const { timeout, signal = new AbortController().signal } = options;
  const startedAt = Date.now();
  const deadline = (options.since ?? startedAt) + (timeout === undefined ? Infinity : durationMs(timeout));
  const tell = stepReporter(frontEnd);
  for (;;) {
    const verdict = await look().catch(waitingIfUnreachable);
    if (verdict.kind !== 'waiting') return verdict;
    const waitedMs = Date.now() - startedAt;
    const isUnseen = verdict.reason === 'NotObserved';
    const why = isUnseen ? `${verdict.message}; is its controller running?` : verdict.message;
    if (Date.now() >= deadline) {
      const last = withAge({ ...verdict, message: why }, Date.now());
      throw new Obstacle('timedOut', `gave up waiting for ${subject} after ${timeout}: ${last}`, { subject });
    }
    // The operator takes a moment to observe any change, so that is reported only if it lasts.
    if (!isUnseen || waitedMs > 3000) tell(`${subject}: ${why}`);
    await pause(Math.min(100 + waitedMs / 10, 1000, deadline - Date.now()), signal);
    if (signal.aborted) throw new Interrupted(`stopped waiting for ${subject}; the cluster carries on`);
  }
}
