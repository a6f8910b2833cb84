import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Entry, Store } from '../../src/kube/store.ts';

function entry(key: string, uid: string, version: number): Entry<number> {
  return { key, uid, version: BigInt(version), object: version, tags: ['all'] };
}

test('versions compare as numbers', () => {
  const store = new Store<number>();
  for (const version of [9, 10, 9]) store.put(entry('a', 'u', version));
  expect(store.list()).toEqual([10]);
});

test.for([7n, 1000n])('a list at version %s from a restored server wins over higher versions', (version) => {
  const store = new Store<number>();
  store.replace([entry('a', 'u', 90), entry('b', 'v', 91), entry('c', 'w', 92)], 100n, store.knowledge());
  store.bury('c', ['w']);
  store.put(entry('d', 'x', 101));
  store.replace([entry('a', 'u', 5), entry('c', 'w', 6)], version, store.knowledge());
  expect([store.list(), store.cursor]).toEqual([[5, 6], version]);
});

test('what is learnt while a list is on its way outlasts that list', () => {
  const store = new Store<number>();
  store.replace([entry('a', 'u', 1), entry('b', 'v', 2)], 2n, store.knowledge());
  const known = store.knowledge();
  store.put(entry('a', 'u', 5));
  store.bury('b', ['v']);
  store.put(entry('c', 'w', 7));
  expect(store.replace([entry('a', 'u', 3), entry('b', 'v', 2)], 4n, known)).toEqual([]);
  expect(store.list()).toEqual([5, 7]);
});

test('a tombstone is kept until the watch has passed it, and one that names a UID for longer', () => {
  const store = new Store<number>();
  store.dropEarly('a', 5n);
  store.bury('b', ['v']);
  store.advance(4n);
  expect(store.knowledge().size).toBe(2);
  store.advance(5n);
  expect(store.knowledge().size).toBe(1);
  expect([store.put(entry('a', 'u', 5)), store.put(entry('b', 'v', 6))]).toEqual([[], []]);
});

test('however answers and the watch interleave, it never goes back and ends at the truth', async () => {
  const steps = fc.array(fc.constantFrom('write', 'unlabel', 'delete'), { maxLength: 12 });
  await fc.assert(
    fc.property(steps, fc.array(fc.nat(), { minLength: 24 }), (history, choices) => {
      const store = new Store<number>();
      const watch: (() => unknown)[] = [];
      const answers: (() => unknown)[] = [];
      let [lives, truth] = [0, [] as number[]];
      for (const [index, step] of history.entries()) {
        const now = entry('a', `uid-${lives}`, index + 1);
        if (step === 'delete') lives++;
        truth = step === 'write' ? [now.object] : [];
        watch.push(() => {
          if (step === 'write') store.put(now);
          else store.drop('a', now.version);
          store.advance(now.version);
        });
        if (step === 'write') answers.push(() => store.put(now));
        else answers.push(() => (step === 'delete' ? store.bury('a', [now.uid]) : store.dropEarly('a', now.version)));
      }
      const shown: (number | undefined)[] = [];
      while (watch.length + answers.length > 0) {
        const choice = (choices.pop() ?? 0) % (answers.length + 1);
        (answers.splice(choice, 1)[0] ?? watch.shift() ?? answers.pop())?.();
        if (store.list()[0] !== shown.at(-1)) shown.push(store.list()[0]);
      }
      const versions = shown.filter((version) => version !== undefined);
      expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
      expect([store.list(), store.by('all')]).toEqual([truth, truth]);
    }),
    { seed: 1, numRuns: 2_000 },
  );
});
