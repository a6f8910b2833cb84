// Random histories of two models, run by the operator's own planners. Whatever happens, hooks keep Juju's order, and
// once it stops happening every charm has heard the whole truth and nothing more is written. SEED and RUNS choose others.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applicationKey } from '../../src/lifecycle/ledger/ledger.ts';
import { readableSecret } from '../../src/lifecycle/secrets/access.ts';
import { assessUnit } from '../../src/lifecycle/status/assessment.ts';
import { checkHookOrder } from '../support/hook-order.ts';
import { DeclaredWorld } from './declared-world.ts';
import { allCharms, allEvents, ends, harmlessEvents, offered, Play } from './play.ts';
import type { Agent, Job } from './world.ts';

const runs = (usual: number) => ({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? usual) });
const lifeOf = ({ key, unit, ticket }: Job) => `${key}/${unit.split('/')[1]}#${ticket.incarnation}`;

/** Force ends a relation without its last hooks, so its earlier ones prove nothing. */
const jobsThatCount = ({ world }: Play) =>
  world.committed.filter(
    ({ env }) => !world.abandoned.has(`${env.JUJU_MODEL_NAME} ${env.JUJU_RELATION_ID?.split(':')[1]}`),
  );

/** What a charm that believes only its hooks knows in the end. */
function beliefs(jobs: Job[]) {
  const relations: Record<string, Record<string, string | undefined>> = {};
  let title: unknown;
  for (const { hook, env, snapshot } of jobs) {
    const id = env.JUJU_RELATION_ID?.split(':')[1];
    const other = env.JUJU_REMOTE_UNIT || env.JUJU_REMOTE_APP;
    const relation = snapshot.relations.find((one) => String(one.id) === id);
    const bag = relation?.bags[other];
    // `relation-get` fails while the databag's ledger is lost, so the charm learns nothing from this hook.
    if (hook.endsWith('-relation-changed') && relation?.lost?.includes(other)) {
      if (env.JUJU_REMOTE_UNIT) relations[id][other] ??= undefined;
      continue;
    }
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
  for (const { id, record, remote } of world.ledgers.links(applicationKey(world.app(application)))) {
    const writer = `${remote.application} ${remote.id}`;
    const members = Object.entries(world.ledgers.application(remote.application).roster)
      .filter(([other]) => !record.peer || Number(other) !== number)
      .map(([other, { incarnation }]) => [`${remote.name}/${other}`, written.get(`${writer} ${other}#${incarnation}`)]);
    const shared = written.get(writer);
    relations[id] = Object.fromEntries(shared ? [...members, [remote.name, shared]] : members);
  }
  return { title: world.objects.get(application).spec.config?.title ?? null, relations };
}

function checkOrder(play: Play) {
  const { world } = play;
  const hooks = jobsThatCount(play).filter(({ ticket }) => ticket.task.kind === 'hook');
  for (const [life, jobs] of Map.groupBy(hooks, lifeOf)) {
    checkHookOrder(jobs, { committed: true });
    const agent = world.agents.get(jobs[0].unit);
    const unit = agent && world.context(agent).unit;
    const lives = unit?.application === jobs[0].key && unit.incarnation === jobs[0].ticket.incarnation;
    if (!lives && !world.abandoned.has(life)) expect(jobs.at(-1).hook, life).toBe('remove');
  }
}

function checkShape({ world }: Play) {
  const wanted = [...world.objects].flatMap(([name, { spec }]) =>
    Array.from({ length: spec.scale }, (_, number) => `${name}/${number}`),
  );
  expect([...world.agents.keys()].sort()).toEqual(wanted.sort());
  expect([...world.objects.values()].filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);

  const canRelate = (name: string) =>
    world.objects.has(ends[name][0].split(':')[0]) &&
    world.objects.has('sql') &&
    (name !== 'visit' || world.objects.get('sql').spec.offers?.db);
  const declared = [...world.relations].filter(
    ([name, { metadata }]) => !metadata.deletionTimestamp && canRelate(name),
  );
  const related = world.ledgers
    .models()
    .flatMap(({ relations }) => relations.flatMap(({ object }) => object?.name ?? []));
  expect(related.sort()).toEqual(declared.map(([name]) => name).sort());
}

function checkUnits(play: Play) {
  const { world } = play;
  const leaders: string[] = [];
  for (const [name, agent] of world.agents) {
    const { unit, facts } = world.context(agent);
    const jobs = jobsThatCount(play).filter(
      (job) => lifeOf(job) === `${unit.application}/${unit.number}#${unit.incarnation}`,
    );
    expect(beliefs(jobs), name).toStrictEqual(truthFor(play, agent));
    expect(jobs.findLast(({ hook }) => hook === 'start')?.ticket.seen.boot).toBe(agent.boot);
    expect(assessUnit(unit, facts, name, unit.status).kind).toBe('ready');
    if (facts.term === undefined) continue;
    leaders.push(agent.application);
    expect(jobs.findLast(({ hook }) => hook === 'leader-elected')?.ticket.seen.term).toBe(facts.term);
  }
  expect(leaders.sort()).toEqual([...world.objects].flatMap(([name, { spec }]) => (spec.scale > 0 ? name : [])).sort());
}

/** No action is handed out twice, and each one whose unit is there has ended. */
function checkActions({ world }: Play) {
  const given = world.dispatched.flatMap(({ ticket }) => ticket.task.action ?? []);
  expect(given).toEqual([...new Set(given)]);
  for (const { roster, actions } of [...world.objects.keys()].map((name) => world.app(name))) {
    const canRun = ({ started, unit }) => roster[started?.unit ?? (unit === 'leader' ? 0 : unit)];
    expect(Object.values(actions).filter((action) => !action.finished && canRun(action))).toEqual([]);
  }
}

/** An application has the password that it last set, unless it was destroyed. Whoever can still read it, has. */
function checkPasswords({ world, passwords, read }: Play) {
  const sql = world.app('sql');
  const secret = sql?.secrets.password;
  if (sql)
    expect(secret && JSON.parse(secret.revisions[secret.latest].content.text).value).toBe(
      passwords.get(applicationKey(sql)),
    );
  for (const [name, agent] of world.agents) {
    const { unit } = world.context(agent);
    const last = read.get(`${name}#${unit.incarnation}`);
    const found = readableSecret(world.ledgers, unit, 'password');
    // A skipped `secret-changed` is a person's choice to do without the new one.
    const wasSkipped = unit.history.some(({ hook, outcome }) => hook === 'secret-changed' && outcome === 'skipped');
    if (found && unit.tracking.password && last.owner === found.owner && !wasSkipped)
      expect(last.value, name).toBe(passwords.get(found.owner));
  }
}

/** The user mends whatever needs a person: lost ledgers, refused specs, and storage decisions. */
function mendAndSettle(play: Play) {
  const { world } = play;
  world.putBack();
  for (const [name, { spec }] of world.objects) {
    if (spec.config?.unknown) world.accept(name, { config: {} });
    world.accept(name, { removal: { ...spec.removal, storage: spec.removal?.storage ?? 'Release' } });
  }
  play.settle();
  for (const check of [checkOrder, checkShape, checkUnits, checkActions, checkPasswords]) check(play);
}

function started(scales: Record<string, number>, relations: string[]): Play {
  const play = new Play(new DeclaredWorld(allCharms));
  for (const [name, scale] of Object.entries(scales))
    play.world.accept(name, { scale, ...(name === 'sql' && offered) });
  for (const name of relations) play.world.relate(name, ends[name]);
  return play;
}

/** Runs one hook on the leader of `sql`, which sets a password, and lets its clients read that. */
function sharePassword(play: Play) {
  const { world } = play;
  const leader = world.agents.get(`sql/${world.app('sql').leader?.unit}`);
  if (!leader) return;
  world.accept('sql', { config: { title: 'shared' } });
  world.reconcile('sql');
  world.ask(leader);
  play.setPassword(leader, leader.running);
  for (const agent of world.agents.values()) if (agent.application !== 'sql') play.readPassword(agent);
}

test('every history keeps the order rules, and settles with every charm told the truth', async () => {
  const seen = new Set<string>();
  const scales = fc.record({ web: fc.nat(3), sql: fc.nat(3), guest: fc.nat(2) });
  const history = fc.array(allEvents, { maxLength: 250, size: 'max' });
  const property = fc.property(
    scales,
    fc.subarray(['db', 'visit']),
    fc.boolean(),
    history,
    (first, relations, isUp, events) => {
      const play = started(first, relations);
      const { world } = play;
      if (isUp) play.settle();
      if (isUp) sharePassword(play);
      for (const event of events) play.happen(event);
      mendAndSettle(play);

      for (const { ticket, key, env } of world.committed) {
        seen.add(ticket.task.hook?.kind ?? ticket.task.kind);
        if (key.startsWith('far.') && env.JUJU_HOOK_NAME.endsWith('broken')) seen.add('a relation across models ends');
      }
      for (const what of world.abandoned) seen.add(what.includes('#') ? 'force ends a unit' : 'force ends a relation');
      for (const app of world.ledgers.applicationsIn('m'))
        if (app.gone) seen.add(`removal with ${app.removal.storage}`);
    },
  );
  await fc.assert(property, runs(600));

  // A generator that stopped reaching any of these would pass for the wrong reason.
  const life = ['install', 'upgrade-charm', 'config-changed', 'start', 'stop', 'remove'];
  const relation = ['created', 'joined', 'changed', 'departed', 'broken'].map((kind) => `relation-${kind}`);
  const rest = ['leader-elected', 'leader-settings-changed', 'storage-attached', 'storage-detaching'];
  const endings = ['force ends a unit', 'force ends a relation', 'a relation across models ends'];
  const removals = ['Release', 'Destroy', undefined].map((storage) => `removal with ${storage}`);
  expect(seen).toEqual(
    new Set([...life, ...relation, ...rest, 'secret-changed', 'secret-remove', 'action', ...endings, ...removals]),
  );
}, 600_000);

test('lost ledgers, refused specs and killed operators tear nothing down, and take no password away', async () => {
  const property = fc.property(fc.array(harmlessEvents, { maxLength: 150, size: 'max' }), (events) => {
    const play = started({ web: 2, sql: 2, guest: 1 }, ['db', 'visit']);
    const { world } = play;
    play.settle();
    sharePassword(play);
    const shape = () => [
      world.ledgers.models().toSorted((a, b) => a.name.localeCompare(b.name)),
      [...world.volumes.keys()],
    ];
    const [before, hooks] = [shape(), world.committed.length];
    for (const event of events) play.happen(event);
    mendAndSettle(play);

    const teardown = /departed|broken|detaching|^remove|^install|joined|created/;
    expect(world.committed.slice(hooks).filter(({ hook }) => teardown.test(hook))).toEqual([]);
    expect(shape()).toEqual(before);
    for (const client of ['web/0', 'web/1', 'guest/0'])
      expect(play.readPassword(world.agents.get(client))).toBeUndefined();
  });
  await fc.assert(property, runs(150));
}, 600_000);

test.for([
  ['Release', true],
  ['Destroy', false],
])('after a removal with %s, an application that is applied again has its password: %s', ([storage, hasIt]) => {
  const play = started({ sql: 1 }, []);
  const { world } = play;
  play.settle();
  sharePassword(play);
  const volumes = [...world.volumes.keys()];
  world.accept('sql', { removal: { storage } });
  world.delete('sql');
  play.settle();
  world.accept('sql', { scale: 1 });
  mendAndSettle(play);
  expect([world.volumes.has(volumes[0]), 'password' in world.app('sql').secrets]).toEqual([hasIt, hasIt]);
});
