// The removal planner, driven through random histories of a world that holds, loses and surprises.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import type { StorageDecision } from '../../src/api/fields.ts';
import { type RemovalProgress, removalSteps } from '../../src/lifecycle/ledger/ledger.ts';
import { planRemoval, type Remains, type RemovalMove, type RemovalWrite } from '../../src/lifecycle/removal/plan.ts';
import { type RemovalPolicy, removalPolicy } from '../../src/lifecycle/removal/policy.ts';

interface Disk {
  name: string;
  claim: 'unseen' | 'bound' | 'terminating' | 'gone';
  policy: 'Retain' | 'Delete';
  owner: 'nobody' | 'us' | 'released';
  destroyed?: true;
}

const parts = ['units', 'statefulSet', 'pods', 'claims', 'volumes', 'objects'] as const;
type Part = (typeof parts)[number];

class World {
  now = 0;
  policy: RemovalPolicy;
  namespaceTerminating = false;
  progress?: RemovalProgress;
  finished = false;
  readonly disks: Disk[];
  #units = ['db/0'];
  #statefulSet = true;
  #pods = [{ name: 'db-0', terminating: false }];
  #objects = ['Service db'];

  constructor(disks: Omit<Disk, 'name'>[], timeoutMs: number) {
    this.disks = disks.map((disk, index) => ({ ...disk, name: `pv-${index}` }));
    this.policy = { force: false, timeoutMs };
  }

  get remains(): Remains {
    return {
      units: this.#units,
      statefulSet: this.#statefulSet,
      pods: this.#pods,
      claims: this.disks
        .filter(({ claim }) => claim === 'bound' || claim === 'terminating')
        .map(({ name, claim }) => ({ name, volume: name, terminating: claim === 'terminating' })),
      volumes: this.disks
        .filter(({ owner, destroyed }) => owner === 'us' && !destroyed)
        .map(({ name, policy }) => ({ name, retained: policy === 'Retain' })),
      objects: this.#objects,
    };
  }

  /** One move, by an operator that dies, or whose writes fail, after `writes` of them. */
  step(writes = Infinity, dies = false): RemovalMove {
    const { progress, policy, namespaceTerminating, remains, now } = this;
    const move = planRemoval({ progress, policy, namespaceTerminating, remains, now });
    if (move.kind === 'undecided') return move;
    if (move.kind === 'store') {
      if (!dies) this.progress = move.progress;
      return move;
    }
    for (const write of move.writes.slice(0, writes)) this.#perform(write);
    if (move.kind === 'advance' && !dies && (policy.force || writes >= move.writes.length)) {
      this.progress = move.next;
      this.finished = !move.next;
    }
    return move;
  }

  /** What hooks, kubelets and controllers do when nothing holds them. */
  letGo(part: Part): void {
    if (part === 'units' && this.progress) this.#units = [];
    if (part === 'pods') this.#pods = this.#pods.filter(({ terminating }) => !terminating);
    for (const disk of this.disks) {
      if (part === 'statefulSet' && disk.claim === 'unseen') disk.claim = 'bound';
      if (part === 'claims' && disk.claim === 'terminating') disk.claim = 'gone';
      if (part === 'volumes' && disk.claim === 'gone' && disk.policy === 'Delete') disk.destroyed = true;
    }
  }

  #perform(write: RemovalWrite): void {
    const disk = this.disks.find(({ name }) => 'name' in write && name === write.name);
    if (write.kind === 'abandon-units') this.#units = [];
    else if (write.kind === 'delete-statefulset') this.#statefulSet = false;
    else if (write.kind === 'delete-pod') this.#pods = write.atOnce ? [] : [{ name: write.name, terminating: true }];
    else if (write.kind === 'delete-objects') this.#objects = [];
    else if (!disk) throw new Error(`${write.name} does not exist`);
    else if (write.kind === 'release-volume') Object.assign(disk, { policy: 'Retain', owner: 'released' });
    else if (write.kind === 'delete-claim') {
      if (write.retain && disk.owner !== 'released') Object.assign(disk, { policy: 'Retain', owner: 'us' });
      disk.claim = 'terminating';
    } else disk.policy = 'Delete';
  }
}

const aDisk = fc.constantFrom<Omit<Disk, 'name'>>(
  { claim: 'bound', policy: 'Retain', owner: 'us' },
  { claim: 'gone', policy: 'Retain', owner: 'us' },
  // Bound a moment ago, with its class's policy.
  { claim: 'bound', policy: 'Delete', owner: 'nobody' },
  { claim: 'bound', policy: 'Retain', owner: 'nobody' },
  { claim: 'unseen', policy: 'Delete', owner: 'nobody' },
);

const anEvent = (decisions: (StorageDecision | undefined)[]) =>
  fc.oneof(
    { weight: 6, arbitrary: fc.record({ writes: fc.nat(6), dies: fc.boolean() }) },
    { weight: 4, arbitrary: fc.record({ letGo: fc.constantFrom(...parts) }) },
    { weight: 2, arbitrary: fc.record({ storage: fc.constantFrom(...decisions), force: fc.boolean() }) },
    { weight: 2, arbitrary: fc.record({ passMs: fc.nat(90_000) }) },
    { weight: 1, arbitrary: fc.record({ namespaceTerminating: fc.boolean() }) },
  );

const aWorld = (...decisions: (StorageDecision | undefined)[]) =>
  fc
    .tuple(
      fc.array(aDisk, { maxLength: 3 }),
      fc.constantFrom(0, 60_000),
      fc.array(anEvent(decisions), { maxLength: 120, size: 'max' }),
    )
    .map(([disks, timeoutMs, events]) => () => {
      const world = new World(disks, timeoutMs);
      for (const event of events) {
        if ('letGo' in event) world.letGo(event.letGo);
        else if ('passMs' in event) world.now += event.passMs;
        else if ('force' in event) world.policy = { ...world.policy, ...event };
        else if ('namespaceTerminating' in event) world.namespaceTerminating ||= event.namespaceTerminating;
        else if (!world.finished) world.step(event.writes, event.dies);
      }
      return world;
    });

const seeded = { seed: 3, numRuns: 500 };

function finishUnhindered(world: World): void {
  for (let moves = 0; moves < 50 && !world.finished; moves++) {
    for (const part of parts) world.letGo(part);
    world.step();
  }
  for (const part of parts) world.letGo(part);
}

test('no history destroys a volume unless the decision was Destroy', async () => {
  const property = fc.property(aWorld(undefined, 'Release'), (replay) => {
    const world = replay();
    finishUnhindered(world);
    expect(world.disks.filter(({ destroyed }) => destroyed)).toEqual([]);
  });
  await fc.assert(property, seeded);
});

test('with force and a decision every history ends, in a timeout a step, though nothing ever lets go', async () => {
  const decision = fc.constantFrom<StorageDecision>('Destroy', 'Release');
  const histories = aWorld(undefined, 'Release', 'Destroy');
  const property = fc.property(histories, decision, fc.nat(6), (replay, storage, writes) => {
    const world = replay();
    world.policy = { ...world.policy, storage, force: true };
    const limit = world.now + removalSteps.length * world.policy.timeoutMs;
    for (let moves = 0; moves < 20 && !world.finished; moves++) {
      const move = world.step(writes);
      if (move.kind === 'wait') world.now = move.until ?? Infinity;
    }
    expect(world.finished).toBe(true);
    expect(world.now).toBeLessThanOrEqual(limit);
  });
  await fc.assert(property, seeded);
});

test.for(['Destroy', 'Release'] as const)('without force, %s ends only when nothing is left', async (storage) => {
  const property = fc.property(aWorld(storage), (replay) => {
    const world = replay();
    fc.pre(!world.finished && !(world.namespaceTerminating && storage === 'Destroy'));
    world.policy = { ...world.policy, storage, force: false };
    finishUnhindered(world);
    expect(world.finished).toBe(true);
    expect(world.remains).toMatchObject({ claims: [], volumes: [], objects: [] });
    for (const disk of world.disks)
      expect(disk).toMatchObject(storage === 'Destroy' ? { destroyed: true } : { owner: 'released' });
  });
  await fc.assert(property, seeded);
});

test('a step that waits comes to rest, and does not write back and forth', async () => {
  const property = fc.property(aWorld('Release', 'Destroy'), (replay) => {
    const world = replay();
    for (let moves = 0; moves < 20 && !world.finished; moves++) world.step();
    fc.pre(!world.finished);
    const before = structuredClone([world.disks, world.progress]);
    world.step();
    expect([world.disks, world.progress]).toEqual(before);
  });
  await fc.assert(property, seeded);
});

test.for([false, true])('with no decision nothing begins, force %s', (force) => {
  const world = new World([{ claim: 'gone', policy: 'Retain', owner: 'us' }], 0);
  world.policy = { force, timeoutMs: 0 };
  expect(world.step()).toEqual({ kind: 'undecided', volumes: 1 });
  world.namespaceTerminating = true;
  expect(world.step()).toMatchObject({ kind: 'store', progress: { storage: 'Release' } });
});

test("each field of a removal is the object's own, or else its Model's", () => {
  expect(removalPolicy(undefined, undefined)).toEqual({ storage: undefined, force: false, timeoutMs: 60_000 });
  expect(removalPolicy({ force: false, timeout: '0s' }, { storage: 'Release', force: true, timeout: '5m' })).toEqual({
    storage: 'Release',
    force: false,
    timeoutMs: 0,
  });
});
