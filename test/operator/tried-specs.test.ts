import { expect, test } from 'vitest';
import type { Application } from '../../src/api/application.ts';
import { ready, stalled, waiting } from '../../src/api/verdict.ts';
import { TriedSpecs } from '../../src/operator/state/tried-specs.ts';

const web = (generation = 1, uid = 'a') =>
  ({ metadata: { namespace: 'm', name: 'web', uid, generation } }) as Application;

test.for([
  [waiting('CharmLoading', ''), false],
  [waiting('ModelNotFound', ''), false],
  [waiting('ModelNotReady', ''), false],
  [waiting('Retrying', ''), false],
  [waiting('CharmUnavailable', ''), true],
  [waiting('Paused', ''), true],
  [stalled('InvalidConfig', ''), true],
  [ready('Ready', ''), true],
] as const)('after %j, whether the spec has been tried is %s', ([verdict, isTried]) => {
  const specs = new TriedSpecs();
  expect(specs.record(web(), verdict)).toBe(isTried);
  expect(specs.has(web())).toBe(isTried);
  expect(specs.record(web(), verdict)).toBe(false);
});

test('a refusal says nothing of the next generation, or of a new object with that name', () => {
  const specs = new TriedSpecs();
  specs.record(web(), stalled('InvalidCharm', ''));
  expect([specs.has(web(2)), specs.has(web(1, 'b'))]).toEqual([false, false]);
  expect(specs.record(web(2), waiting('CharmLoading', ''))).toBe(true);
});
