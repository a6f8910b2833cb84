import { pino } from 'pino';
import { expect, test } from 'vitest';
import type { Kube } from '../../src/kube/client.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { Reflector } from '../../src/kube/reflector.ts';
import { pods } from '../../src/kube/resources.ts';

const endings: Record<string, () => Promise<unknown[]>> = {
  'closes at once': async () => [],
  'is answered with 410': () => Promise.reject(new ApiError(410, 'Expired', 'too old')),
  'is answered with 500': () => Promise.reject(new ApiError(500, 'InternalError', 'broken')),
};

test.for(Object.entries(endings))('a watch that %s is not redialled in a hot loop', async ([, ending]) => {
  let watches = 0;
  const watch = (): Promise<unknown[]> => {
    if (++watches > 1) reflector.stop();
    return ending();
  };
  const reflector = new Reflector({ pages: () => [], watch } as unknown as Kube, pods, {
    log: pino({ level: 'silent' }),
    scope: {},
    sink: { cursor: () => 1n, takeList: async () => {}, takeEvent: () => {} },
  });
  // Timers fire in order of their due time, so this one comes before any back-off ends.
  const soon = new Promise((resolve) => setTimeout(() => resolve(watches), 50));
  await reflector.run();
  expect([await soon, watches]).toEqual([1, 2]);
});
