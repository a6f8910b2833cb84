// Random histories of a model. Whatever happens, hooks keep Juju's order, and once it stops happening every charm has
// heard the whole truth and nothing more is written. SEED and RUNS choose other histories.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { assessUnit } from '../../src/lifecycle/assessment.ts';
import { charmOf } from '../charm/fixtures.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { type Agent, type Job, World } from './world.ts';

const charm = (metadata: object) =>
  charmOf({
    'metadata.yaml': stringify({ name: 'charm', ...metadata }),
    'config.yaml': stringify({ options: { title: { type: 'string' } } }),
  });
const charms = {
  web: charm({ peers: { cluster: 'web-peers' }, requires: { db: 'sql', cache: 'cache' } }),
  sql: charm({ provides: { db: 'sql', cache: 'cache' }, storage: { data: { type: 'filesystem' } } }),
};

const application = fc.constantFrom('web', 'sql');
const endpoint = fc.constantFrom('db', 'cache');
const event = <T extends object>(weight: number, kind: string, fields?: T) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), agent: fc.nat(5), ...fields }),
});
const events = fc.oneof(
  event(30, 'work', { steps: fc.integer({ min: 1, max: 6 }), writes: fc.constantFrom('', '', 'unit', 'application') }),
  event(10, 'reconcile', { application }),
  event(6, 'plan'),
  event(3, 'relate', { endpoint }),
  event(2, 'unrelate', { endpoint }),
  event(3, 'scale', { application, scale: fc.nat(3) }),
  event(2, 'config', { application, title: fc.constantFrom('a', 'b', 'c') }),
  event(3, 'fail'),
  event(1, 'interrupt'),
  event(1, 'skip'),
  event(3, 'wait'),
  event(1, 'lose pod'),
  event(1, 'delete pod'),
  event(1, 'restart agent'),
  event(2, 'usurp'),
);

/** The charms' side of a history: what they wrote, and so what the others must end up having read. */
class Play {
  readonly world = new World(charms);
  /** By `RELATION WRITER`. */
  readonly written = new Map<string, string>();
  #count = 0;

  happen({ kind, agent: index, ...event }) {
    const { world } = this;
    const agents = [...world.agents.values()];
    const agent: Agent | undefined = agents[index % agents.length];
    if (kind === 'reconcile') world.reconcile(event.application);
    else if (kind === 'plan') world.planRelations();
    else if (kind === 'relate') world.relate(event.endpoint, [`web:${event.endpoint}`, 'sql']);
    else if (kind === 'unrelate') world.relations.delete(event.endpoint);
    else if (kind === 'scale') world.accept(event.application, { scale: event.scale });
    else if (kind === 'config') world.accept(event.application, { config: { title: event.title } });
    else if (kind === 'wait') world.now += 60_000;
    else if (agent) this.#befall(agent, kind, event);
  }

  #befall(agent: Agent, kind: string, { steps = 0, writes = '' }) {
    const { world } = this;
    if (kind === 'lose pod') world.replacePod(agent);
    if (kind === 'delete pod') agent.terminating = true;
    if (kind === 'restart agent') world.restartAgent(agent);
    if (kind === 'usurp') world.ask(agent, { leaderIsSilent: true });
    if (kind === 'skip') world.skipFailedHook(agent);
    if (kind === 'fail' && agent.running) world.finish(agent, 'failed');
    if (kind === 'interrupt' && agent.running) world.finish(agent, 'interrupted');
    for (let step = 0; step < steps && [...world.agents.values()].includes(agent); step++) {
      if (agent.running) this.#succeed(agent, agent.running, writes);
      else world.ask(agent);
    }
  }

  #succeed(agent: Agent, { unit, snapshot, ticket }: Job, writes: string) {
    const side = writes === 'application' && !snapshot.leader ? '' : writes;
    const value = String(++this.#count);
    const relations = side ? snapshot.relations.map(({ id }) => ({ id, [side]: [['n', value]] })) : [];
    const isDeposed = ticket.seen.term !== this.world.scene(agent).facts.term;
    const committed = this.world.finish(agent, 'succeeded', { relations });
    if (side === 'application' && relations.length > 0 && isDeposed) expect(committed).toBe(false);
    const writer = side === 'unit' ? `${unit}#${ticket.incarnation}` : agent.application;
    for (const { id } of committed ? relations : []) this.written.set(`${id} ${writer}`, value);
  }

  /** Every hook succeeds from here on. */
  settle() {
    const { world } = this;
    for (let round = 0; round < 300; round++) {
      const before = [world.writes, ...world.agents.values()];
      for (const name of Object.keys(charms)) world.reconcile(name);
      world.planRelations();
      const retries = [...world.agents.values()].flatMap((agent) => {
        if (agent.running) world.finish(agent, 'succeeded');
        // A leader whose pod has gone says nothing more.
        const { leader } = world.app(agent.application);
        return world.ask(agent, { leaderIsSilent: !this.#isThere(agent.application, leader) }) ?? [];
      });
      const after = [world.writes, ...world.agents.values()];
      const isQuiet = after.length === before.length && after.every((one, index) => one === before[index]);
      if (!isQuiet || [...world.agents.values()].some(({ running }) => running)) continue;
      if (retries.length === 0) return;
      world.now = Math.min(...retries);
    }
    throw new Error(`it never settles: ${world.committed.slice(-10).map(({ unit, hook }) => `${unit} ${hook}`)}`);
  }

  #isThere(application: string, leader?: { unit: number; incarnation: number }) {
    return leader && this.world.app(application).roster[leader.unit]?.incarnation === leader.incarnation;
  }
}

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
  for (const { id, remote } of world.books.links(`m.${application}.0`)) {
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
  const related = world.books.models()[0].relations.flatMap(({ object }) => object?.name ?? []);
  expect(related.sort()).toEqual([...world.relations.keys()].sort());

  const leaders: string[] = [];
  for (const [name, agent] of world.agents) {
    const { unit, facts } = world.scene(agent);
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
