import { expect, test } from 'vitest';
import { stalled, waiting } from '../../src/api/verdict.ts';
import { graphOf } from '../../src/views/graph.ts';
import { explanation, summarise } from '../../src/views/status.ts';
import { application, later, outage, relation, shop, since, unit, well } from './objects.ts';

const active = { state: 'active', message: 'serving' };

test('units have their Juju names, in the order of their numbers', () => {
  const { units } = summarise(shop({ units: [unit('web-10'), unit('web-2'), unit('my-db-0')] }));
  expect(units.map(({ name }) => name)).toEqual(['my-db/0', 'web/2', 'web/10']);
});

test('an object that is not Ready has its reason, and since when', () => {
  const { applications } = summarise(shop({ applications: [application('web', stalled('InvalidConfig', 'bad'))] }));
  expect(applications).toMatchObject([{ ready: false, stalled: true, reason: 'InvalidConfig', message: 'bad', since }]);
});

test('the status of an older generation is not taken for Ready', () => {
  const changed = { ...application('web'), metadata: { name: 'web', generation: 2 } };
  expect(summarise(shop({ applications: [changed] })).applications).toMatchObject([
    { ready: false, reason: 'NotObserved' },
  ]);
});

test('a Model that the reader may not see has only its name', () => {
  expect(summarise(shop({ model: undefined })).model).toEqual({ name: 'shop' });
});

test('with no operator, nothing is shown as Ready or active', () => {
  const summary = summarise(
    shop({
      applications: [application('web', well, {}, { workload: active })],
      units: [unit('web-0', well, { workload: active, agent: { state: 'idle', message: '' } })],
      relations: [relation('web-db', ['web', 'db'])],
      outage,
    }),
  );
  const lastHeard = { ready: false, reason: 'NoOperator', message: 'no operator is active; last heard: all is well' };
  expect(summary).toMatchObject({
    model: { ready: false, message: outage.message },
    applications: [{ ...lastHeard, workload: { state: 'unknown' } }],
    units: [{ ...lastHeard, workload: { state: 'unknown' }, agent: { state: 'unknown' } }],
    relations: [lastHeard],
  });
});

test.for([
  [well, ['', 'serving'], 'serving'],
  [waiting('Waiting', 'waiting: no database'), ['no database'], 'waiting: no database (not ready for 30s)'],
  [waiting('HooksPending', 'has hooks'), ['no database', undefined], 'has hooks; no database (not ready for 30s)'],
] as const)("an explanation has the charm's words once: %j", ([verdict, words, expected]) => {
  const [summary] = summarise(shop({ units: [unit('web-0', verdict)] })).units;
  expect(explanation(summary, [...words], later(30))).toBe(expected);
});

test("a graph has one node for each application, another model's too, and for each external end", () => {
  const contents = shop({
    applications: [application('web', well, { scale: 2 }, { charm: { name: 'nginx' } })],
    relations: [
      relation('a', ['web', 'data/sql'], well, {}, { endpoints: ['web:db', 'data/sql:db'] }),
      relation('b', ['shop/web:logs', 'data/sql:audit'], waiting('Joining', '')),
      relation('c', ['web:api'], well, { external: { name: 'web' } }),
    ],
  });
  expect(graphOf(summarise(contents))).toEqual({
    nodes: [
      { kind: 'application', name: 'web', charm: 'nginx', scale: 2, ready: true },
      { kind: 'referenced', name: 'data/sql' },
      { kind: 'external', name: 'web' },
    ],
    edges: [
      { relation: 'a', ends: [0, 1], endpoints: ['db'], ready: true },
      { relation: 'b', ends: [0, 1], endpoints: ['logs', 'audit'], ready: false },
      { relation: 'c', ends: [0, 2], endpoints: ['api'], ready: true },
    ],
  });
});
