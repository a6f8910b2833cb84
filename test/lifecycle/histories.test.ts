// Random histories of a model. Whatever happens, hooks keep Juju's order, and once it stops happening every charm has
// heard the whole truth and nothing more is written. SEED and RUNS choose other histories.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { assessUnit } from '../../src/lifecycle/status/assessment.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { charms, events, Play } from './play.ts';
import type { Agent, Job } from './world.ts';

/** What a charm that believes only its hooks knows in the end. */
function beliefs(jobs: Job[]) {
  const relations: Record<string, Record<string, string | undefined>> = {};
  let title: unknown;
  for (const { hook, env, snapshot } of jobs) {
    const id = env.JUJU_RELATION_ID?.split(':')[1];
    const other = env.JUJU_REMOTE_UNIT || env.JUJU_REMOTE_APP;
    const bag = snapshot.relations.find((relation) => String(relation.id) === id)?.bags[other];
    if (hook === 'config-changed') title = snapshot.config.title;
    if (hook.endsWith('-created')) relations[id] = {};
    if (hook.endsWith('-relation-changed')) relations[id][other] = JSON.parse(bag?.text ?? '{}').n;
    if (hook.endsWith('-departed')) delete relations[id][other];
    if (hook.endsWith('-broken')) delete relations[id];
  }
  return { title, relations };
}

function truthFor({ world, written }: Play, { application, number }: Agent) {
  const relations = {};
  for (const { id, remote } of world.ledgers.links(`m.${application}.0`)) {
    const members = Object.entries(world.app(remote.name).roster)
      .filter(([other]) => remote.name !== application || Number(other) !== number)
      .map(([other, { incarnation }]) => [
        `${remote.name}/${other}`,
        written.get(`${id} ${remote.name}/${other}#${incarnation}`),
      ]);
    const shared = written.get(`${id} ${remote.name}`);
    relations[id] = Object.fromEntries(shared ? [...members, [remote.name, shared]] : members);
  }
  return { title: world.app(application).accepted.config.title ?? null, relations };
}

function checkSettled(play: Play) {
  const { world } = play;
  const wanted = Object.keys(charms).flatMap((name) =>
    Array.from({ length: world.app(name).accepted.scale }, (_, number) => `${name}/${number}`),
  );
  expect([...world.agents.keys()].sort()).toEqual(wanted.sort());
  const related = world.ledgers.models()[0].relations.flatMap(({ object }) => object?.name ?? []);
  expect(related.sort()).toEqual([...world.relations.keys()].sort());

  const leaders: string[] = [];
  for (const [name, agent] of world.agents) {
    const { unit, facts } = world.context(agent);
    const jobs = world.committed.filter((job) => job.unit === name && job.ticket.incarnation === unit.incarnation);
    expect(beliefs(jobs), name).toStrictEqual(truthFor(play, agent));
    expect(jobs.findLast(({ hook }) => hook === 'start')?.ticket.seen.boot).toBe(agent.boot);
    expect(assessUnit(unit, facts, name, unit.status).kind).toBe('ready');
    if (facts.term === undefined) continue;
    leaders.push(agent.application);
    expect(jobs.findLast(({ hook }) => hook === 'leader-elected')?.ticket.seen.term).toBe(facts.term);
  }
  expect(leaders.sort()).toEqual(
    Object.keys(charms)
      .filter((name) => world.app(name).accepted.scale > 0)
      .sort(),
  );
}

test('every history keeps the order rules, and settles with every charm told the truth', async () => {
  const seen = new Set<string>();
  const start = fc.record({ web: fc.nat(3), sql: fc.nat(3), related: fc.boolean() });
  const property = fc.property(start, fc.array(events, { maxLength: 250, size: 'max' }), (first, history) => {
    const play = new Play();
    for (const name of ['web', 'sql']) play.world.accept(name, { scale: first[name] });
    if (first.related) play.world.relate('db', ['web:db', 'sql']);
    for (const event of history) play.happen(event);
    play.settle();
    checkHookOrder(play.world.committed, { committed: true });
    checkSettled(play);
    for (const { ticket } of play.world.committed) seen.add(ticket.task.hook.kind);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 600) });

  // A generator that stopped reaching some hook would pass for the wrong reason.
  const life = ['install', 'upgrade-charm', 'config-changed', 'start', 'stop', 'remove'];
  const relation = ['created', 'joined', 'changed', 'departed', 'broken'].map((kind) => `relation-${kind}`);
  const rest = ['leader-elected', 'leader-settings-changed', 'storage-attached', 'storage-detaching'];
  expect(seen).toEqual(new Set([...life, ...relation, ...rest]));
}, 600_000);
