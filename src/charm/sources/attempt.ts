import { setTimeout } from 'node:timers/promises';
import { CharmError } from '../charm.ts';
import { excerpt } from '../quote.ts';

/**
 * Runs `work`, and retries it after each of the delays unless it throws a `CharmError`. Longer waits are left to the
 * reconciler, whose backoff holds no worker. The error that is thrown keeps its kind, and is prefixed with `what`.
 */
export async function attempt<T>(what: string, delaysMs: readonly number[], work: () => Promise<T>): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (cause) {
      if (cause instanceof CharmError) throw new CharmError(`${what}: ${cause.message}`, { cause });
      const delay = delaysMs[tries];
      if (delay === undefined || timedOut(cause)) throw new Error(`${what}: ${explain(cause)}`, { cause });
      await setTimeout(delay);
    }
  }
}

/** A timeout is not retried, as it has taken long enough already. */
function timedOut(cause: unknown): boolean {
  return cause instanceof Error && cause.name.endsWith('TimeoutError');
}

function explain(cause: unknown): string {
  if (!(cause instanceof Error)) return excerpt(String(cause));
  if (timedOut(cause)) return 'timed out waiting for the server';
  const code = 'code' in cause ? String(cause.code) : '';
  if (/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/.test(code)) {
    return 'the server does not speak HTTPS; a registry on plain HTTP must be listed in sources.insecureRegistries';
  }
  if (/SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(code))
    return "the server's certificate is not trusted; add its authority to caBundle";
  return excerpt(cause.message || code);
}
