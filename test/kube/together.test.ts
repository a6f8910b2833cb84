import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { fewAtOnce } from '../../src/kube/together.ts';

const items = [...'abcdefghij'];

test('large writes are all made, in order, and four at a time', async () => {
  const begun = [];
  let [running, most] = [0, 0];
  await fewAtOnce(items, async (item, index) => {
    begun.push([index, item]);
    most = Math.max(most, ++running);
    await setImmediate();
    running--;
  });
  expect(begun).toEqual([...items.entries()]);
  expect(most).toBe(4);
});

test('after a failed write none is begun, and those under way end before it is thrown', async () => {
  const ended = [];
  const writing = fewAtOnce(items, async (item) => {
    if (item === 'd') throw new Error('refused');
    await setImmediate();
    ended.push(item);
  });
  await expect(writing).rejects.toThrow('refused');
  expect(ended).toEqual(['a', 'b', 'c']);
});
