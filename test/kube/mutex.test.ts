import { expect, test } from 'vitest';
import { KeyedMutex } from '../../src/kube/mutex.ts';

test('one key runs in order, past a failure, while another key goes ahead', async () => {
  const mutex = new KeyedMutex();
  const gate = Promise.withResolvers<void>();
  const order: string[] = [];
  const first = mutex.run('a', () => gate.promise);
  const second = mutex.run('a', async () => order.push('second'));
  const third = mutex.run('a', async () => order.push('third'));
  await mutex.run('b', async () => order.push('other'));
  gate.reject(new Error('no'));
  await expect(first).rejects.toThrow('no');
  await Promise.all([second, third]);
  expect(order).toEqual(['other', 'second', 'third']);
});
