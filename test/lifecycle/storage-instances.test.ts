import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import type { Effects } from '../../src/protocol/requests.ts';
import { charmOf } from '../charm/fixtures.ts';
import { World } from './world.ts';

const store = (range?: string) => ({ type: 'filesystem', multiple: range && { range } });
const storage = { one: store(), few: store('1-3'), many: store('1+') };

/** Two units, whose every hook in turn asks for the next of these. */
function afterAsking(...hooks: Effects['storage'][]) {
  const world = new World({ db: charmOf({ 'metadata.yaml': stringify({ name: 'db', storage }) }) });
  world.accept('db', { scale: 2 });
  world.reconcile('db');
  return [...world.agents.values()].map((agent) => {
    for (const asked of hooks) {
      world.ask(agent);
      world.finish(agent, 'succeeded', { storage: asked });
    }
    const { unit } = world.context(agent);
    world.ask(agent);
    return { unit, snapshot: agent.running?.snapshot };
  });
}

test('added instances are listed in later hooks, under ids that nothing else has', () => {
  const snapshots = afterAsking([['few', 1]], [['few', 1]]).map(({ snapshot }) => snapshot);
  const pending = snapshots.flatMap((snapshot) => snapshot?.pendingStorage ?? []);
  const volumes = snapshots.flatMap((snapshot) => snapshot?.storage.map(({ id }) => id) ?? []);
  expect(pending).toEqual(Array(4).fill(expect.stringMatching(/^few\/\d+$/)));
  expect(new Set([...pending, ...volumes]).size).toBe(4 + 6);
});

test.for([
  ['one', 1, 'it is singular'],
  ['few', 3, 'that makes 4 instances, and the most is 3'],
  ['many', 1e9, 'the most is 100'],
  ['constructor', 1, 'the charm does not declare it'],
] as const)('storage-add %s=%i fails the hook, and adds nothing', ([name, count, cause]) => {
  const [{ unit }] = afterAsking([
    ['many', 1],
    [name, count],
  ]);
  expect(unit.failure?.cause).toContain(cause);
  expect(unit.pendingStorage).toBeUndefined();
});
