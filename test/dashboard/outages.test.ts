// What the command tells the page when the cluster goes silent or refuses it.
import { addAbortSignal, PassThrough } from 'node:stream';
import { afterEach, expect, test, vi } from 'vitest';
import { describe } from '../../src/cli/commands/dashboard.ts';
import { HookLogs } from '../../src/cli/dashboard/hook-logs.ts';
import { VisibleModels } from '../../src/cli/dashboard/visible-models.ts';
import type { LogOptions } from '../../src/kube/client.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { history, later, since, unit } from '../views/objects.ts';

vi.mock('../../src/cli/cluster/models.ts', () => ({ visibleModels: async () => [] }));

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test('only refused credentials call for a restart', () => {
  expect(describe(new ApiError(401, 'Unauthorized', 'Unauthorized'))).toMatch(/log in again, then restart/);
  expect(describe(new ApiError(500, 'InternalError', 'etcd is away'))).toBe('etcd is away');
});

test('with no check passing or failing, the connection is lost as of the last good one', async () => {
  const kube = { contextNamespaces: [], list: () => Promise.reject(new ApiError(403, 'Forbidden', '')) };
  const models = new VisibleModels({ kube, namespace: 'shop' } as never, describe);
  vi.setSystemTime(later(0));
  await models.start();
  vi.setSystemTime(later(14));
  expect(models.connection.lost).toBeUndefined();
  vi.setSystemTime(later(16));
  expect(models.connection.lost).toEqual({ since, message: 'it does not answer' });
});

test('a log that stalls is given up', async () => {
  const deadline = new AbortController();
  vi.spyOn(AbortSignal, 'timeout').mockReturnValue(deadline.signal);
  async function logs(_: unknown, { signal }: LogOptions) {
    const log = addAbortSignal(signal as AbortSignal, new PassThrough());
    return log.once('resume', () => deadline.abort());
  }
  const output = new HookLogs({ logs } as never).output(unit('web-0'), history('install')[0]);
  await expect(output).rejects.toThrow('the log of pod web-0 did not arrive within 30 s');
});
