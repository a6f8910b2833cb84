import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readEvents } from '../../src/kube/watch.ts';

function read(text: string): Promise<unknown[]> {
  const bytes = [...Buffer.from(text)].map((byte) => Buffer.of(byte));
  return Array.fromAsync(readEvents(Readable.from(bytes, { objectMode: false })));
}

test('events are whole however the bytes arrive, and a cut line is left out', async () => {
  const event = { type: 'ADDED', object: { text: 'é\n🪝' } };
  expect(await read(`${JSON.stringify(event)}\n\n${JSON.stringify(event)}\n{"type":`)).toEqual([event, event]);
});

test("the server's failure is thrown with its code", async () => {
  await expect(read('{"type":"ERROR","object":{"code":410,"message":"too old"}}\n')).rejects.toMatchObject({
    code: 410,
  });
});

test('a broken line is not quoted', async () => {
  await expect(read('hunter2\n')).rejects.toThrow(/^the answer is not JSON$/);
});
