import { expect, test } from 'vitest';
import { conditionsFor, ready, stalled, waiting } from '../../src/api/verdict.ts';
import { StatusPace } from '../../src/operator/status/pace.ts';
import { isUrgent } from '../../src/operator/status/writer.ts';

const now = 1_000_000;

test('a few objects write at once, the next take turns, and none waits over 10 s or for another model', () => {
  const pace = new StatusPace();
  const waits = Array.from({ length: 500 }, (_, index) => pace.nextWriteAt('busy', `unit${index}`, now) - now);
  expect(waits.slice(8, 13)).toEqual([0, 0, 200, 400, 600]);
  expect(Math.max(...waits)).toBe(10_000);
  expect(pace.nextWriteAt('quiet', 'other', now)).toBe(now);
  expect(pace.nextWriteAt('busy', 'late', now + 15_000)).toBe(now + 15_000);
});

test('an object keeps its turn until it writes, and then stays quiet for 2 s', () => {
  const pace = new StatusPace();
  for (let index = 0; index < 14; index++) pace.nextWriteAt('busy', `unit${index}`, now);
  expect([0, 500, 60_000].map((later) => pace.nextWriteAt('busy', 'web', now + later) - now)).toEqual([
    1000, 1000, 1000,
  ]);
  pace.written('web', now + 1500);
  expect(pace.nextWriteAt('busy', 'web', now + 1600)).toBe(now + 3500);
});

const statusOf = (verdict, fields = {}, generation = 1) => ({
  observedGeneration: generation,
  conditions: conditionsFor(verdict, generation, [], now),
  ...fields,
});
/** The schema's default. */
const unseen = { observedGeneration: -1 };
const [fine, starting, busy] = [ready('Ready', ''), waiting('PodStarting', ''), waiting('HooksPending', '')];

test.for([
  ['loses Ready', statusOf(fine), busy, {}, true],
  ['stalls', statusOf(busy), stalled('HookFailed', ''), {}, true],
  ['gains Ready', statusOf(busy), fine, {}, true],
  ['has a failed hook', statusOf(busy), waiting('HookFailed', ''), {}, true],
  ['has it no longer', statusOf(waiting('HookFailed', '')), busy, {}, true],
  ['waits for something else', statusOf(starting), busy, {}, false],
  ['has a new spec', statusOf(busy, {}, 0), busy, {}, true],
  ['gains a volume', statusOf(busy), busy, { volumes: { total: 1 } }, true],
  ['is new, and starting', unseen, starting, { volumes: { total: 0 } }, false],
  ['is new, with a volume', unseen, starting, { volumes: { total: 1 } }, true],
  ['is new, and held up', unseen, waiting('ModelNotFound', ''), {}, true],
])('whether status is urgent when an object %s', ([, status, verdict, fields, urgent]) => {
  const object = { metadata: { name: 'web', generation: 1 }, status };
  expect(isUrgent(object, statusOf(verdict, fields), verdict)).toBe(urgent);
});
