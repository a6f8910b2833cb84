import { expect, test } from 'vitest';
import { nextStep } from '../../src/lifecycle/hooks/scheduler.ts';
import { assessUnit } from '../../src/lifecycle/status/assessment.ts';
import { charmOf } from '../charm/fixtures.ts';
import { type Agent, World } from './world.ts';

function failingInstall(times: number) {
  const world = new World({ web: charmOf({ 'config.yaml': 'options: {title: {type: string}}' }) });
  world.accept('web', { scale: 1 });
  world.reconcile('web');
  const agent = world.agents.get('web/0') as Agent;
  for (let failures = 0; failures < times; failures++) {
    world.now = world.ask(agent) ?? world.now;
    world.ask(agent);
    world.finish(agent, 'failed');
  }
  const verdict = () => {
    const { unit, facts } = world.context(agent);
    return assessUnit(unit, facts, 'web-0', unit.status).kind;
  };
  return { world, agent, verdict };
}

test('a hook stalls at its fifth failure in a row', () => {
  expect([4, 5].map((times) => failingInstall(times).verdict())).toEqual(['waiting', 'stalled']);
});

test('a new config ends the stall, is tried at once, and gets five tries of its own', () => {
  const { world, agent, verdict } = failingInstall(5);
  expect(world.ask(agent)).toBeGreaterThan(world.now + 60_000);
  world.accept('web', { config: { title: 'fixed?' } });
  expect(verdict()).toBe('waiting');
  world.ask(agent);
  expect(agent.running?.hook).toBe('install');
  world.finish(agent, 'failed');
  expect([verdict(), world.context(agent).unit.failure?.count]).toEqual(['waiting', 1]);
});

test('a new pod runs no hook until the volume of an added store is safe', () => {
  const { world, agent } = failingInstall(0);
  world.ask(agent);
  world.finish(agent, 'succeeded');
  const { unit, facts } = world.context({ ...agent, pod: 'another' });
  expect(nextStep(unit, { ...facts, held: 'its volume' })).toEqual({ kind: 'wait', why: 'its volume' });
  expect(nextStep(unit, facts)).toEqual({ kind: 'hook', hook: { kind: 'upgrade-charm' } });
});

test.each([1, 2, 3, 4, 5])(
  'a pod that is replaced after %i hooks leaves none of the set-up until after start',
  (count) => {
    const metadata = 'name: sql\npeers: {replicas: sql}\nstorage: {data: {type: filesystem}}';
    const world = new World({ sql: charmOf({ 'metadata.yaml': metadata }) });
    world.accept('sql', { scale: 1 });
    world.reconcile('sql');
    world.planRelations();
    const work = (most: number) => {
      const agent = world.agents.get('sql/0') as Agent;
      for (world.ask(agent); agent.running && world.committed.length < most; world.ask(agent))
        world.finish(agent, 'succeeded');
    };
    work(count);
    world.replacePod({ application: 'sql', number: 0 });
    work(Infinity);
    const setUp = ['install', 'replicas-relation-created', 'leader-elected', 'data-storage-attached'];
    expect(world.committed.map(({ hook }) => hook)).toEqual([
      ...[...setUp, 'config-changed'].slice(0, count),
      'upgrade-charm',
      ...setUp.slice(count),
      'config-changed',
      'start',
    ]);
  },
);
