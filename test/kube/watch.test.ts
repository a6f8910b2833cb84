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

async function objectIn(json: string): Promise<unknown> {
  const [event] = await Array.fromAsync(readEvents(Readable.from([`{"type":"ADDED","object":${json}}\n`])));
  return event?.object;
}

test('an integer of 64 bits is exact, and other numbers and text are as ever', async () => {
  const json =
    '[9007199254740991,9007199254740993,-9223372036854775808,100000000000000000000,1e18,",12345678901234567"]';
  expect(await objectIn(json)).toEqual([2 ** 53 - 1, 2n ** 53n + 1n, -(2n ** 63n), 1e20, 1e18, ',12345678901234567']);
});

test('an object as deep as the API server allows does not break the watch', async () => {
  expect(await objectIn(`${'['.repeat(9990)}9007199254740993${']'.repeat(9990)}`)).toHaveLength(1);
});
