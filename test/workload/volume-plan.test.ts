import { expect, test } from 'vitest';
import type { Claim, Volume } from '../../src/api/kubernetes.ts';
import { stalled } from '../../src/api/verdict.ts';
import type { ApplicationLedger } from '../../src/lifecycle/ledger/ledger.ts';
import { planVolume } from '../../src/workload/volumes/plan.ts';
import { recordOf, withFirstRecords } from '../../src/workload/volumes/records.ts';

const slot = { store: 'data', unit: 0 };
const claimName = 'db-data-1-db-0';

const ledger = (request: object = {}, more: object = { volumes: { 'data/0': { name: 'old', uid: 'old-uid' } } }) =>
  ({
    model: 'm',
    name: 'db',
    instance: '1',
    roster: { 0: {} },
    accepted: { storage: { data: request } },
    ...more,
  }) as unknown as ApplicationLedger;

function volume(
  name: string,
  {
    owner = 'm.db.1',
    uid = `${name}-uid`,
    claim = claimName,
    claimUid = 'deleted',
    phase = 'Released',
    policy = 'Retain',
    made = '2020',
  } = {},
): Volume {
  const annotations = owner ? { 'hookline.dev/ledger': owner, 'hookline.dev/unit': '0' } : undefined;
  return {
    metadata: { name, uid, annotations, labels: { 'storage.juju.is/name': 'data' }, creationTimestamp: made },
    spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace: 'm', name: claim, uid: claimUid } },
    status: { phase },
  };
}
const bound = { claimUid: 'claim', phase: 'Bound' };

function claim(volumeName?: string, { byHand = false, phase = volumeName ? 'Bound' : 'Pending' } = {}): Claim {
  const annotations = byHand ? undefined : { 'pv.kubernetes.io/bound-by-controller': 'yes' };
  return { metadata: { name: claimName, uid: 'claim', annotations }, spec: { volumeName }, status: { phase } };
}

test.each<[string, ApplicationLedger, Claim | undefined, Volume[], string]>([
  ['a new unit', ledger({}, {}), undefined, [], 'keep'],
  ['a unit on its volume', ledger(), claim('old'), [volume('old', bound)], 'keep'],
  ['the same, restored with a new UID', ledger(), claim('old'), [volume('old', { ...bound, uid: 'new' })], 'keep'],
  ['the same, with its marks taken off', ledger(), claim('old'), [volume('old', { ...bound, owner: '' })], 'keep'],
  ['the same, though abandoned', ledger({ abandon: ['old'] }), claim('old'), [volume('old', bound)], 'keep'],
  ['a deleted claim', ledger(), undefined, [volume('old')], 'bind'],
  ["the StatefulSet's new claim", ledger(), claim(), [volume('old')], 'bind'],
  ['the same, once it has a blank volume', ledger(), claim('blank'), [volume('old')], 'discard'],
  ['a claim that was applied again', ledger(), claim('old', { phase: 'Pending' }), [volume('old')], 'bind'],
  ['one that Kubernetes takes for lost', ledger(), claim('old', { phase: 'Lost' }), [volume('old')], 'discard'],
  ["a person's claim for another volume", ledger(), claim('own', { byHand: true }), [volume('old')], 'VolumeReplaced'],
  ['the same, with their word', ledger({ abandon: ['old'] }), claim('own', { byHand: true }), [volume('old')], 'adopt'],
  ['a volume that is gone', ledger(), claim('blank'), [], 'VolumeLost'],
  ['one that is being destroyed', ledger(), undefined, [volume('old', { policy: 'Delete' })], 'VolumeLost'],
  ['one that was imported elsewhere', ledger(), undefined, [volume('old', { owner: 'm.heir.2' })], 'VolumeLost'],
  [
    'a new disk under its name',
    ledger(),
    claim('old'),
    [volume('old', { ...bound, owner: '', uid: 'new' })],
    'VolumeLost',
  ],
  ['one that a rescue claim holds', ledger(), undefined, [volume('old', { ...bound, claim: 'rescue' })], 'VolumeInUse'],
  ['the same, after the rescue', ledger(), undefined, [volume('old', { claim: 'rescue' })], 'bind'],
  [
    'an import for a unit that has a volume',
    ledger({ volumes: ['x'] }),
    claim('old'),
    [volume('old', bound)],
    'InvalidStorage',
  ],
  ['an import that does not exist', ledger({ volumes: ['x'] }, {}), undefined, [], 'VolumeNotFound'],
  [
    "a claim written for a stranger's volume",
    ledger({ volumes: ['x'] }, {}),
    claim('x'),
    [volume('x', { owner: 'n.db.1' })],
    'ImportNotAllowed',
  ],
])('%s', (_, app, claim, volumes, expected) => {
  const move = planVolume({ ...slot, app, claim, volumes, importObstacle: () => stalled('ImportNotAllowed', '') });
  expect(move.kind === 'hold' ? move.verdict.reason : move.kind).toBe(expected);
});

test('a ledger with no records takes the bound volume, or else the newest, and a restored one what is bound now', () => {
  const [older, newer] = [volume('older', bound), volume('newer', { made: '2021' })];
  const recorded = (...args: Parameters<typeof withFirstRecords>) => recordOf(withFirstRecords(...args), slot)?.name;
  expect(recorded(ledger({}, {}), [older, newer])).toBe('older');
  expect(recorded(ledger({}, {}), [newer, volume('older')])).toBe('newer');
  expect(recorded(ledger({}, {}), [newer], [claim('own', { byHand: true })])).toBeUndefined();
  expect(recorded(ledger(), [older])).toBe('old');
  expect(recorded({ ...ledger(), restored: true }, [older])).toBe('older');
});

test('a restored ledger does not take a volume that was set aside for the one with the data', () => {
  const blank = volume('blank', bound);
  blank.metadata.annotations = { ...blank.metadata.annotations, 'hookline.dev/set-aside': 'true' };
  expect(recordOf(withFirstRecords({ ...ledger(), restored: true }, [blank]), slot)?.name).toBe('old');
});
