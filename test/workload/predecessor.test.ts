import { expect, test } from 'vitest';
import type { ApplicationSpec } from '../../src/api/application.ts';
import type { Volume } from '../../src/api/kubernetes.ts';
import { Refusal } from '../../src/api/verdict.ts';
import type { ApplicationLedger, Revision } from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { type Newcomer, predecessorOf } from '../../src/workload/volumes/predecessor.ts';

const revision = { charm: { name: 'sql', storage: { data: {}, logs: {} } } } as unknown as Revision;

const removed = {
  kind: 'application',
  model: 'm',
  modelUuid: 'uuid',
  name: 'db',
  instance: '1',
  gone: true,
  formerCharm: 'sql',
  rolled: 0,
  removal: { since: 1, storage: 'Release' },
  volumes: { 'data/0': { name: 'rows', uid: '' }, 'logs/0': { name: 'lines', uid: '' } },
} as unknown as ApplicationLedger;

const released = (name: string, store: string, ledger = 'm.db.1'): Volume => ({
  metadata: {
    name,
    labels: { 'storage.juju.is/name': store, 'hookline.dev/released-from': 'm' },
    annotations: { 'hookline.dev/ledger': ledger, 'hookline.dev/unit': '0', 'hookline.dev/released-from-uuid': 'uuid' },
  },
  spec: { persistentVolumeReclaimPolicy: 'Retain' },
});

type Storage = ApplicationSpec['storage'];

function outcome(storage: Storage, found: Partial<Newcomer> = {}, stored = [removed]): string {
  const ledgers = new LedgerIndex();
  for (const ledger of stored) ledgers.put(ledger);
  const volumes = [released('rows', 'data'), released('lines', 'logs')];
  const spec = { storage } as ApplicationSpec;
  try {
    return predecessorOf(ledgers, { modelUuid: 'uuid', object: { spec }, revision, volumes, passedOn: [], ...found })
      ? 'continues'
      : 'afresh';
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

test.each<[string, Storage, string]>([
  ['says nothing', undefined, 'continues'],
  ['lists the volume that it had', { data: { volumes: ['rows'] } }, 'continues'],
  ['still lists an import that it gave up', { data: { volumes: ['lost'], abandon: ['lost'] } }, 'continues'],
  ['gives up both stores', { data: { abandon: ['rows'] }, logs: { abandon: ['lines'] } }, 'afresh'],
  ['imports one store, and gives up the other', { logs: { volumes: ['x'] }, data: { abandon: ['rows'] } }, 'afresh'],
  ['imports one store, and is silent on the other', { logs: { volumes: ['x'] } }, 'left volumes (rows)'],
])('an Application that is applied again, and %s', (_, storage, expected) => {
  expect(outcome(storage)).toContain(expected);
});

test('an Application whose volume was imported under another name must take it or give it up', () => {
  const found = { volumes: [], passedOn: [released('rows', 'data', 'm.renamed.2')] };
  expect(outcome(undefined, found)).toContain('(rows), which another has imported');
  expect(outcome({ data: { volumes: ['rows'] } }, found)).toBe('afresh');
  expect(outcome({ data: { abandon: ['rows'] } }, found)).toBe('afresh');
});

test('where the ledger of released volumes is lost, the first advice is the one that keeps their secrets', () => {
  expect(outcome(undefined, {}, [])).toContain('is lost: put it back with `hookline restore FILE`');
});
