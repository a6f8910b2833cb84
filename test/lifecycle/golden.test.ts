// What users have stored must open in every later release. A difference here is a change of the stored format: an
// optional field may be accepted with `vitest -u`; anything else needs a higher `ledgerFormat` and a migration.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import type { Secret } from '../../src/api/kubernetes.ts';
import { joinValue, ledgerSecret, readLedger, valueSecrets } from '../../src/lifecycle/ledger/format.ts';
import { applicationKey, ledgerFormat } from '../../src/lifecycle/ledger/ledger.ts';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import type { Effects } from '../../src/protocol/requests.ts';
import { charmOf } from '../charm/fixtures.ts';
import { shapeOf, sourcesIn } from './stored-types.ts';
import { type Job, World } from './world.ts';

const golden = join(import.meta.dirname, 'golden');
const charm = (metadata: object) => charmOf({ 'metadata.yaml': stringify({ name: 'charm', ...metadata }) });
const charms = {
  web: charm({ peers: { cluster: 'web-peers' }, requires: { db: 'sql' } }),
  sql: charm({ provides: { db: 'sql' }, storage: { data: { type: 'filesystem' } } }),
};

function effectsOf({ hook, unit, snapshot }: Job): Effects {
  if (hook === 'start') return { state: [['started', 'yes']], ports: { '80/tcp': ['*'] } };
  if (hook !== 'db-relation-created' || !snapshot.leader) return {};
  const id = snapshot.relations.at(-1)?.id ?? 0;
  const secret = unit[0].replace('w', 'v').repeat(20);
  return {
    relations: [{ id, unit: [['from', unit]], application: [['ready', 'yes']] }],
    secrets: [
      { op: 'add', owner: 'application', id: secret, content: { password: 'cA==' }, label: 'db', rotate: 'daily' },
      { op: 'grant', id: secret, relation: id },
    ],
  };
}

function settledWorld(): World {
  const world = new World(charms);
  world.accept('web', { scale: 2, config: { title: 'Blog' } });
  world.accept('sql', { scale: 1 });
  world.relate('web-db', ['web', 'sql']);
  for (const name of Object.keys(charms)) world.reconcile(name);
  world.planRelations();
  for (let writes = -1; writes < world.writes; ) {
    writes = world.writes;
    for (const agent of world.agents.values()) {
      world.ask(agent);
      if (agent.running) world.finish(agent, 'succeeded', effectsOf(agent.running));
    }
  }
  return world;
}

/** With the data in the clear, so that a difference can be read. */
function legible({ data = {}, ...secret }: Secret): object {
  const entries = Object.entries(data).map(([key, value]) => [key, JSON.parse(atob(value))]);
  return { ...secret, data: Object.fromEntries(entries) };
}

function asStored({ data, ...secret }): Secret {
  const entries = Object.entries(data).map(([key, value]) => [key, btoa(JSON.stringify(value))]);
  return { ...secret, data: Object.fromEntries(entries) } as Secret;
}

test('ledgers are written as released', async () => {
  const { ledgers } = settledWorld();
  const apps = ledgers.applicationsIn('m');
  const all = [...ledgers.models(), ...apps, ...apps.flatMap((app) => ledgers.units(applicationKey(app)))];
  const stored = all.map((ledger) => legible(ledgerSecret(ledger, 'hookline-state', '7')));
  await expect(stringify(stored)).toMatchFileSnapshot(join(golden, `ledgers-${ledgerFormat}.yaml`));
});

test.for(readdirSync(golden).filter((name) => name.startsWith('ledgers-')))(
  '%s opens, and calls for no hook',
  (name) => {
    const world = settledWorld();
    for (const secret of parse(readFileSync(join(golden, name), 'utf8')))
      world.ledgers.put(readLedger(asStored(secret)));
    const { writes } = world;
    for (const application of Object.keys(charms)) world.reconcile(application);
    world.planRelations();
    for (const agent of world.agents.values()) world.ask(agent);
    expect([...world.agents.values()].map(({ running }) => running?.hook)).toEqual([undefined, undefined, undefined]);
    expect(world.writes).toBe(writes);
  },
);

test('the types that ledgers hold are as released, those that no sample reaches too', async () => {
  const sources = ['lifecycle', 'charm', 'protocol'].flatMap((folder) =>
    sourcesIn(join(import.meta.dirname, '../../src', folder)),
  );
  const shapes = ['Ledger', 'Ticket'].map((root) => shapeOf(root, sources));
  await expect(shapes.join('\n')).toMatchFileSnapshot(join(golden, 'types.txt'));
});

test.for([
  ['a renamed type', /Part/g, 'Piece', false],
  ['a comment', 'size?', '/** In bytes. */\n  size?', false],
  ['a renamed field', 'size', 'bytes', true],
  ['a field that becomes required', 'size?', 'size', true],
  ['a field of another type', 'number', 'string', true],
] as const)('whether %s changes the stored types', ([, from, to, differs]) => {
  const source = 'type Root = Part[];\n\ninterface Part {\n  size?: number;\n  parts: Part[];\n}\n';
  expect(shapeOf('Root', [source.replace(from, to)]) !== shapeOf('Root', [source])).toBe(differs);
});

test('large values and large ledgers are laid out as released', async () => {
  const value = inline('large');
  const gzipped = gzipSync(Buffer.alloc(1024 ** 2), { level: 0 });
  const parts = valueSecrets('m.web.0', value, gzipped, 'hookline-state');
  const layout = parts.map(({ data = {}, ...part }) => ({ ...part, keys: Object.keys(data), parts: atob(data.parts) }));
  await expect(stringify(layout)).toMatchFileSnapshot(join(golden, 'values.yaml'));
  const joined = await joinValue('m.web.0', value, async (name) => parts.find((part) => part.metadata.name === name));
  expect(joined?.equals(gzipped)).toBe(true);

  const ledger = { ...settledWorld().app('web'), ticketKey: 'k'.repeat(40_000) };
  const secret = ledgerSecret(ledger, 'hookline-state', '7');
  expect(JSON.parse(String(gunzipSync(Buffer.from(secret.data?.['ledger.json.gz'] ?? '', 'base64'))))).toEqual(ledger);
  expect(readLedger(secret)).toEqual(ledger);
});

test('a ledger from a later release, or a damaged one, is refused without its content', () => {
  const secret = ledgerSecret(settledWorld().app('web'), 'hookline-state', '7');
  const withData = (data: object) => () => readLedger({ ...secret, data: { ...secret.data, ...data } });
  expect(withData({ format: btoa('99') })).toThrow(`its format is "99", and this version of Hookline knows`);
  expect(withData({ 'ledger.json': btoa('{"password": hunter2') })).toThrow(
    /: it is damaged; put it back with `hookline restore FILE`$/,
  );
});
