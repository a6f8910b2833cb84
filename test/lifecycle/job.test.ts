// What a job is given, and may commit, in a model of two related applications.
import { expect, test } from 'vitest';
import { environmentFor, snapshotFor } from '../../src/lifecycle/hooks/job.ts';
import type { SecretChange } from '../../src/protocol/requests.ts';
import { charmOf } from '../charm/fixtures.ts';
import { type Agent, World } from './world.ts';

const id = 'a'.repeat(20);

/** One unit of `sql` and two of `web`, with no hook left to run. */
function related() {
  const world = new World({
    sql: charmOf({ 'metadata.yaml': 'name: sql\nprovides: {db: sql}' }),
    web: charmOf({ 'metadata.yaml': 'name: web\nrequires: {db: sql}' }),
  });
  for (const [name, scale] of Object.entries({ sql: 1, web: 2 })) {
    world.accept(name, { scale });
    world.reconcile(name);
  }
  world.relate('web-sql', ['web:db', 'sql:db']);
  world.planRelations();
  const step = (agent: Agent) => {
    world.ask(agent);
    return agent.running !== undefined && world.finish(agent, 'succeeded');
  };
  while ([...world.agents.values()].filter(step).length > 0);

  const agent = (unit: string) => world.agents.get(unit) as Agent;
  return {
    world,
    context: (unit: string) => world.context(agent(unit)),
    commits(unit: string, secrets: SecretChange[]): boolean {
      world.ask(Object.assign(agent(unit), { execWaiting: true }));
      return world.finish(agent(unit), 'succeeded', { secrets });
    },
  };
}

const added: SecretChange = { op: 'add', id, owner: 'unit', content: { key: 'YQ==' } };

test("a unit reads its fellows' databags, and only the leader its application's", () => {
  const { context } = related();
  const owners = (unit: string) => Object.keys(snapshotFor(context(unit), { kind: 'exec' }).relations[0].bags).sort();
  expect(owners('web/0')).toEqual(['sql', 'sql/0', 'web', 'web/0', 'web/1']);
  expect(owners('web/1')).toEqual(['sql', 'sql/0', 'web/0', 'web/1']);
});

test('goal-state shows an application as joined while the relation goes', () => {
  const { world, context } = related();
  for (const relation of world.relations.values()) relation.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
  world.planRelations();
  expect(context('web/0').facts.relations).toMatchObject([{ dying: true }]);
  expect(snapshotFor(context('web/0'), { kind: 'exec' }).goalState.relations.db.sql.status).toBe('joined');
});

test("a hook names its own model's secret by the short URI", () => {
  const { context, commits } = related();
  commits('sql/0', [added, { op: 'grant', id, relation: 0 }]);
  const task = { kind: 'hook', hook: { kind: 'secret-changed', secret: id } } as const;
  for (const unit of ['sql/0', 'web/0'])
    expect(environmentFor(context(unit), task).JUJU_SECRET_ID).toBe(`secret:${id}`);
});

test.for<[string, SecretChange, boolean]>([
  ['a grant to a unit', { op: 'grant', id, relation: 0, unit: 'web/1' }, true],
  ['no grant to a unit that does not exist', { op: 'grant', id, relation: 0, unit: 'web/2' }, false],
  ['the removal of a secret that has gone', { op: 'remove', id: 'b'.repeat(20) }, true],
  ['the removal of a revision that has gone', { op: 'remove', id, revision: 9 }, true],
])('a hook commits %s', ([, change, succeeds]) => {
  expect(related().commits('sql/0', [added, change])).toBe(succeeds);
});
