// A charm can bypass its agent, so the operator checks the limits again when it commits.
import { expect, test } from 'vitest';
import { counts, limits } from '../../src/protocol/limits.ts';
import type { Effects, SecretChange } from '../../src/protocol/requests.ts';
import { charmOf } from '../charm/fixtures.ts';
import { type Agent, World } from './world.ts';

const idOf = (number: number) => number.toString(32).padStart(20, '0');
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const add = (number: number, more = {}): SecretChange => ({
  op: 'add',
  owner: 'unit',
  id: idOf(number),
  content: { key: '' },
  ...more,
});
const revise = (number: number, value: string): SecretChange => ({
  op: 'set',
  id: idOf(0),
  content: { [`key${number}`]: value },
});

test.for<[string, () => Effects, number]>([
  ['databags', () => ({ relations: [{ id: 0, unit: [['key', 'x'.repeat(limits.databags)]] }] }), limits.databags],
  ['state', () => ({ state: times(40, (n) => [`key${n}`, 'x'.repeat(limits.stateValue)]) }), limits.state],
  ['secrets', () => ({ secrets: times(counts.secretsPerApplication + 1, add) }), counts.secretsPerApplication],
  [
    'revisions',
    () => ({ secrets: [add(0), ...times(counts.revisionsPerSecret, (n) => revise(n, ''))] }),
    counts.revisionsPerSecret,
  ],
  [
    'secret content',
    () => ({ secrets: [add(0), ...times(70, (n) => revise(n, 'A'.repeat(990_000)))] }),
    limits.secrets,
  ],
  [
    'secret records',
    () => ({ secrets: times(200, (n) => add(n, { description: 'x'.repeat(4000) })) }),
    limits.secretRecords,
  ],
])('a hook that goes past the limit on %s fails, with the limit named, and stores nothing', ([, effects, limit]) => {
  const world = new World({ web: charmOf({ 'metadata.yaml': 'name: web\npeers: {cluster: peers}' }) });
  world.accept('web', { scale: 1 });
  world.reconcile('web');
  world.planRelations();
  const agent = world.agents.get('web/0') as Agent;
  world.ask(agent);
  world.finish(agent, 'succeeded');
  world.ask(agent);
  const before = world.context(agent).unit;

  expect(world.finish(agent, 'succeeded', effects())).toBe(false);
  const { unit, app } = world.context(agent);
  expect(unit.failure?.cause).toMatch(new RegExp(`\\b${limit}\\b`));
  expect([unit.bags, unit.state, app.secrets]).toEqual([before.bags, undefined, {}]);
});
