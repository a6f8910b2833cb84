import { expect, test } from 'vitest';
import { leaverPatienceMs } from '../../src/lifecycle/scaling/plan.ts';
import { Play } from './play.ts';

/** Three units of `web`, scaled down to one. `stuck` never runs its hooks, and the other leaver has run them all. */
function withStuckLeaver(stuck: number) {
  const play = new Play();
  const { world } = play;
  const work = () => {
    for (let round = 0; round < 40; round++) {
      world.reconcile('web');
      world.planRelations();
      for (const agent of [...world.agents.values()].filter((one) => one.number !== stuck && world.isServed(one))) {
        world.ask(agent);
        if (agent.running) world.finish(agent, 'succeeded');
      }
    }
  };
  const scale = (units: number) => {
    world.accept('web', { scale: units });
    work();
  };
  const wait = () => {
    world.now += leaverPatienceMs;
    work();
  };
  /** Each unit as `NUMBER#INCARNATION`, with a minus if it is leaving. */
  const roster = () =>
    Object.entries(world.app('web').roster)
      .map(([number, { incarnation, dying }]) => `${number}#${incarnation}${dying ? '-' : ''}`)
      .join(' ');
  world.accept('web', { scale: 3 });
  play.settle();
  scale(1);
  return { play, world, scale, wait, roster };
}

test('new units wait a minute for a leaver, and then only the one that needs its number does', () => {
  const { play, world, scale, wait, roster } = withStuckLeaver(2);
  const pods = () => [1, 2].map((number) => world.agents.get(`web/${number}`)?.pod);
  const [first, second] = pods();
  scale(4);
  expect(roster()).toBe('0#1 1#1- 2#1-');

  wait();
  expect(roster()).toBe('0#1 1#2 2#1- 3#1');
  expect(pods()).toEqual([expect.not.stringMatching(`^${first}$`), second]);

  play.settle();
  expect(roster()).toBe('0#1 1#2 2#3 3#1');
  expect(pods()[1]).not.toBe(second);
  const ends = world.committed.filter(({ unit, hook }) => unit === 'web/2' && /^(install|remove)$/.test(hook));
  expect(ends.map(({ hook }) => hook)).toEqual(['install', 'remove', 'install']);
});

test('a stuck leaver keeps no pod above it for longer than a minute', () => {
  const { world, wait, roster } = withStuckLeaver(1);
  expect(roster()).toBe('0#1 1#1- 2#1-');
  wait();
  expect(roster()).toBe('0#1 1#1-');
  expect([...world.agents.keys()]).toEqual(['web/0', 'web/1']);
});

test('units that were added past a stuck leaver can leave again', () => {
  const { world, scale, wait, roster } = withStuckLeaver(2);
  wait();
  scale(5);
  scale(2);
  expect(roster()).toBe('0#1 1#2 2#1-');
  expect(world.agents.size).toBe(3);
});
