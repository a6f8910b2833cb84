// Putting a backup's ledgers back among live ones that have moved on.

import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { annotations, labels } from '../../src/api/names.ts';
import { type Live, planRepair, type Saved } from '../../src/cli/backup/repair-plan.ts';
import { storedValuesIn } from '../../src/cli/backup/stored-values.ts';
import { valueName, valueSecrets } from '../../src/lifecycle/ledger/format.ts';
import { type Accepted, type Ledger, ledgerName } from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { emptyValue, inline } from '../../src/lifecycle/ledger/values.ts';
import { readSecret } from '../../src/lifecycle/secrets/access.ts';
import type { Effects } from '../../src/protocol/requests.ts';
import { statefulSet } from '../../src/workload/objects/statefulset.ts';
import { accept, type Proposal } from '../../src/workload/spec/acceptance.ts';
import { charms, events, Play } from '../lifecycle/play.ts';
import type { World } from '../lifecycle/world.ts';
import { proposal } from '../workload/proposal.ts';

const names = Object.keys(charms);
const ledgersOf = ({ ledgers }: World): Ledger[] => [
  ...ledgers.models(),
  ...ledgers.applicationsIn('m'),
  ...ledgers.unitsIn('m'),
];

function backUp(world: World): Saved {
  const ledgers = new LedgerIndex();
  for (const ledger of ledgersOf(world)) ledgers.put(ledger);
  return { model: ledgers.models()[0], ledgers, values: new Map(), volumes: [] };
}

/** The cluster as a settled world would have it, less these ledgers. */
function without(world: World, isLost: (name: string, index: number) => boolean): Live {
  const metadata = (name: string) => ({ name, labels: { [labels.modelUuid]: 'uuid' } });
  const relations = [...world.relations.values()].map((relation) => {
    const record = world.ledgers.models()[0].relations.find(({ object }) => object?.name === relation.metadata.name);
    const endpoints = record?.ends.map(({ application, endpoint }) => `${application.split('.')[1]}:${endpoint}`);
    return { ...relation, status: { id: record?.id, interface: record?.interface, endpoints } };
  });
  const scale = (name: string) => world.app(name).accepted.scale;
  return {
    ledgers: ledgersOf(world).filter((ledger, index) => !isLost(ledgerName(ledger), index)),
    applications: names.map((name) => ({ metadata: metadata(name), spec: { scale: scale(name) } })),
    statefulSets: names.map((name) => ({
      metadata: metadata(name),
      spec: { replicas: scale(name), volumeClaimTemplates: [{ metadata: { name: `${name}-data-0` } }] },
    })),
    relations,
    ...{ damaged: [], values: new Map(), actions: [], services: [], pods: [], claims: [], volumes: [] },
  } as unknown as Live;
}

const plan = (saved: Saved, live: Live, options = {}) => planRepair(saved, live, { now: 0, ...options });

/** Swaps the ledgers as a restore would, lets the operator accept the specs again, and gives the hooks that follow. */
function restore(play: Play, saved: Saved, live: Live): string[] {
  const { world } = play;
  const [specs, before] = [names.map((name) => world.app(name).accepted), world.committed.length];
  const { ledgers } = plan(saved, live);
  for (const ledger of ledgersOf(world)) if (!live.ledgers.includes(ledger)) world.ledgers.drop(ledger);
  for (const ledger of ledgers) world.ledgers.put(ledger);
  for (const [index, name] of names.entries())
    world.ledgers.put({ ...world.app(name), accepted: specs[index], restored: undefined });
  play.settle();
  return world.committed.slice(before).map(({ unit, hook }) => `${unit} ${hook}`);
}

function related(scale = 1): Play {
  const play = new Play();
  for (const name of names) play.world.accept(name, { scale });
  play.world.relate('db', ['web:db', 'sql']);
  play.settle();
  return play;
}

test('however old the backup and whatever is lost, no unit hears of a removal, and ids and members stay', async () => {
  const history = fc.array(events, { maxLength: 120, size: 'max' });
  const losses = fc.array(fc.boolean(), { minLength: 9, maxLength: 9 });
  const shape = (world: World) => ({
    relations: world.ledgers.models()[0].relations,
    rosters: names.map((name) => world.app(name).roster),
  });
  let restored = 0;
  const property = fc.property(history, history, losses, (before, since, lost) => {
    const play = related(2);
    for (const event of before) play.happen(event);
    const saved = backUp(play.world);
    for (const event of since) play.happen(event);
    play.settle();
    const [live, was] = [without(play.world, (_, index) => lost[index]), shape(play.world)];
    // Only a unit that is newer than the backup is beyond help.
    const { refused } = plan(saved, live);
    for (const why of refused) expect(why).toMatch(/^the ledger of \w+\/\d: the backup/);
    if (refused.length > 0) return;
    restored++;
    expect(restore(play, saved, live).filter((hook) => /departed|broken|detaching|stop|remove/.test(hook))).toEqual([]);
    expect(shape(play.world).relations).toEqual(was.relations);
    expect(shape(play.world).rosters.map(Object.keys)).toEqual(was.rosters.map(Object.keys));
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) });
  expect(restored).toBeGreaterThan(33);
});

test.for(['model.m', 'application.m.sql.0', 'unit.m.web.0.1', ''])('a current backup of %j fires no hook', (lost) => {
  const play = related(2);
  const live = without(play.world, (name) => name.startsWith(lost));
  expect(restore(play, backUp(play.world), live)).toEqual([]);
});

test('ledgers that are there are left alone', () => {
  const { world } = related();
  const saved = backUp(world);
  world.accept('web', { config: { title: 'newer' } });
  const live = without(world, (name) => name === 'unit.m.sql.0.0');
  expect(plan(saved, live).ledgers.map(ledgerName)).toEqual(['unit.m.sql.0.0']);
});

/** Runs a hook with these effects on sql/0. */
function commitOnSql(play: Play, effects: Effects): void {
  const { world } = play;
  const agent = world.agents.get('sql/0');
  world.accept('sql', { config: { title: String(world.writes) } });
  world.ask(agent);
  expect(world.finish(agent, 'succeeded', effects)).toBe(true);
  play.settle();
}

function readOnWeb({ ledgers }: World, mode?: 'refresh') {
  const reading = readSecret(ledgers, ledgers.named('m', 'web'), ledgers.unit('m.web.0', 0), { id: 'pw', mode });
  if ('error' in reading) return reading.error;
  ledgers.put(reading.unit);
  return JSON.parse(reading.content.text ?? '').password;
}

function rotatedSinceBackup(): [Play, Saved] {
  const play = related();
  commitOnSql(play, { secrets: [{ op: 'add', owner: 'application', id: 'pw', content: { password: 'first' } }] });
  const saved = backUp(play.world);
  const relation = play.world.ledgers.links('m.sql.0')[0].id;
  commitOnSql(play, { secrets: [{ op: 'grant', id: 'pw', relation }] });
  commitOnSql(play, { secrets: [{ op: 'set', id: 'pw', content: { password: 'second' } }] });
  expect(readOnWeb(play.world)).toBe('second');
  return [play, saved];
}

const sqlLost = (name: string) => name === 'application.m.sql.0';

test('a grant and a revision from after the backup stay readable, and the reader hears that the content changed', () => {
  const [play, saved] = rotatedSinceBackup();
  commitOnSql(play, {});
  expect(restore(play, saved, without(play.world, sqlLost))).toEqual(['web/0 secret-changed']);
  expect([readOnWeb(play.world), readOnWeb(play.world, 'refresh')]).toEqual(['first', 'first']);
});

test("what a unit's last commit changed is kept, and later commits are still rolled forward", () => {
  const [play, saved] = rotatedSinceBackup();
  expect(restore(play, saved, without(play.world, sqlLost))).toEqual([]);
  expect(readOnWeb(play.world)).toBe('second');
  commitOnSql(play, { secrets: [{ op: 'set', id: 'pw', content: { password: 'third' } }] });
  expect(readOnWeb(play.world, 'refresh')).toBe('third');
});

test('a stored value that only the lost ledger knew is kept and named, and a damaged one does not count', async () => {
  const { world } = related();
  const [newer, damaged] = [inline('{"password":"newer"}'), inline('{"password":"damaged"}')];
  const values = await storedValuesIn(
    [newer, damaged].flatMap((value) => valueSecrets('m.sql.0', value, gzipSync(newer.text ?? ''), 'state')),
  );
  const { ledgers, notes } = plan(backUp(world), { ...without(world, sqlLost), values });
  expect(ledgers).toMatchObject([{ strays: [{ digest: newer.digest }] }]);
  expect(notes).toEqual([expect.stringContaining(valueName('m.sql.0', newer, 0))]);
});

test('a lost value that the backup lacks is named, unless no hook needs it', () => {
  const { world } = related();
  const saved = backUp(world);
  const value = { digest: inline('{"password":"newer"}').digest, bytes: 20 };
  const refusedWith = (fields: object) => {
    world.ledgers.put({ ...world.app('sql'), ...fields });
    return plan(
      saved,
      without(world, () => false),
    ).refused;
  };
  expect(refusedWith({ strays: [value], formerUploads: [value] })).toEqual([]);
  expect(refusedWith({ leaderSettings: { version: 1, value } })).toEqual([
    `${valueName('m.sql.0', value, 0)}: the backup lacks it`,
  ]);
});

test('an old decision to destroy, and an action that may have run since, do not come back', () => {
  const { world } = related();
  const [saved, live] = [backUp(world), without(world, sqlLost)];
  saved.ledgers.put({
    ...world.app('sql'),
    removal: { since: 0, step: 'units', stepSince: 0, storage: 'Destroy' },
    actions: { migrate: { id: 1, name: 'migrate', params: emptyValue, unit: 0 } },
  });
  const [app] = plan(saved, live).ledgers;
  expect(app).toMatchObject({ removal: undefined, restored: true });
  expect(app).toHaveProperty('actions', {});
});

test.for(['model.m', 'application.', ''])('a backup of another model is refused, with %j lost', (lost) => {
  const { world } = related();
  const saved = backUp(world);
  const live = without(world, (name) => name.startsWith(lost));
  expect(() => plan({ ...saved, model: { ...saved.model, uuid: 'other' } }, live)).toThrow('of another model named m');
});

test('the ledger of an earlier application or unit of the same name is refused', () => {
  const play = related();
  const { world } = play;
  const saved = backUp(world);
  const live = without(world, (name) => name.includes('.sql.'));
  live.statefulSets[1].spec.volumeClaimTemplates[0].metadata.name = 'sql-data-1';
  expect(plan(saved, live)).toMatchObject({ ledgers: [], refused: [expect.stringContaining('another application')] });

  for (const scale of [0, 1]) {
    world.accept('web', { scale });
    play.settle();
  }
  expect(
    plan(
      saved,
      without(world, (name) => name === 'unit.m.web.0.0'),
    ),
  ).toMatchObject({
    ledgers: [],
    refused: [expect.stringContaining('another unit')],
  });
});

test('a model ledger that cannot account for a live relation is refused', () => {
  const play = related();
  const saved = backUp(play.world);
  play.world.relate('cache', ['web:cache', 'sql']);
  play.settle();
  const live = { ...without(play.world, (name) => name === 'model.m'), relations: [] };
  expect(() => plan(saved, live)).toThrow('is in relation 2, which the backup lacks');
});

const volume = (marks = {}) => ({
  metadata: { name: 'disk', labels: marks, annotations: { [annotations.ledger]: 'm.sql.0' } },
  spec: { claimRef: { name: 'sql-data-0-sql-0' } },
});

test('a ledger whose volume is gone goes back only on an explicit word', () => {
  const { world } = related();
  const [saved, live] = [{ ...backUp(world), volumes: [volume()] }, without(world, sqlLost)];
  expect(() => plan(saved, live)).toThrow('volume disk is gone');
  expect(plan(saved, live, { allowMissingVolumes: true }).ledgers).toHaveLength(1);
  expect(plan(saved, { ...live, volumes: [volume()] }).ledgers).toHaveLength(1);
});

test('an application that was removed since stays removed, but a released volume gets its passwords back', () => {
  const [play, saved] = rotatedSinceBackup();
  play.world.relations.clear();
  play.settle();
  const all = without(play.world, (name) => name.includes('.sql.'));
  const live = { ...all, applications: all.applications.slice(0, 1), statefulSets: all.statefulSets.slice(0, 1) };
  expect(plan(saved, live)).toMatchObject({ ledgers: [], refused: [], notes: [expect.stringContaining('sql')] });
  expect(plan(saved, { ...live, volumes: [volume({ [labels.releasedFrom]: 'm' })] }).ledgers).toMatchObject([
    { kind: 'unit', dead: true },
    { gone: true, removal: { storage: 'Release' }, secrets: { pw: { latest: 1 } } },
  ]);
});

test('a unit that was added past a slow leaver stays', () => {
  const play = related(2);
  const { world } = play;
  const saved = backUp(world);
  world.accept('web', { scale: 3 });
  play.settle();
  const leaver = world.ledgers.unit('m.web.0', 1);
  world.ledgers.put({ ...leaver, told: { ...leaver.told, stopped: 'for-good' } });
  const [app] = plan(
    saved,
    without(world, (name) => name === 'application.m.web.0'),
  ).ledgers;
  expect(Object.values(app.roster).map(({ dying }) => dying !== undefined)).toEqual([false, true, false]);
  expect(app.accepted.scale).toBe(3);
});

/** Puts back a ledger with the template `saved`, beside the StatefulSet of the template `running`. */
function repairTemplate(saved: Accepted, running: Accepted) {
  const { world } = related();
  const app = world.app('web');
  const withTemplate = ({ template }: Pick<Accepted, 'template'>) => ({
    ...app,
    accepted: { ...app.accepted, template },
  });
  world.ledgers.put(withTemplate(saved));
  const set = statefulSet(withTemplate(running), [], 1, undefined);
  const live = without(world, (name) => name === ledgerName(app));
  const [ledger] = plan(backUp(world), { ...live, statefulSets: [set] }).ledgers;
  if (ledger?.kind !== 'application') throw new Error('the ledger was not put back');
  return { template: ledger.accepted.template, set, applied: statefulSet(ledger, [], 1, set) };
}

function fittedTo(hard: Record<string, string>, before?: Accepted, given: Proposal = proposal({})): Accepted {
  const quotas = [{ metadata: { name: 'compute' }, spec: { hard } }];
  return accept({ ...given, before, admission: { quotas, limitRanges: [], hasPods: false } });
}

const unfitted = fittedTo({});
const fitted = fittedTo({ 'requests.cpu': '4' }, unfitted);

test.for<[string, Accepted, Accepted]>([
  ['fitted to a quota', unfitted, fitted],
  ['fitted a second time', fitted, fittedTo({ 'limits.memory': '4Gi' }, fitted)],
  ['rendered again with no quota', fitted, unfitted],
])('a StatefulSet that was %s since the backup stays as it is', ([, saved, running]) => {
  const { template, set, applied } = repairTemplate(saved, running);
  expect(template).toEqual(running.template);
  expect(applied).toEqual(set);
});

test('a refit of other inputs is not taken over', () => {
  const other = proposal({ pod: { labels: { tier: 'front' } } });
  const running = fittedTo({ 'requests.cpu': '4' }, accept(other), other);
  expect(repairTemplate(unfitted, running).template).toEqual(unfitted.template);
});
