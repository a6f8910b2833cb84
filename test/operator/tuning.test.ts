import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, Socket } from 'node:net';
import { expect, test } from 'vitest';
import { noteAnswer, sendKeepAlive, shouldReconnect, slices } from '../../src/operator/agent-api/http/tuning.ts';

test.each([
  { agent: 'idle after a job', answers: [5000, 40], heldMs: 15_000, expected: true },
  { agent: 'busy', answers: [5000], heldMs: 14_999, expected: false },
  { agent: 'idle since it connected', answers: [512, 512], heldMs: 120_000, expected: false },
])('whether an agent that is $agent is made to reconnect', ({ answers, heldMs, expected }) => {
  const socket = new Socket();
  for (const bytes of answers) noteAnswer(socket, bytes);
  expect(shouldReconnect(socket, heldMs)).toBe(expected);
});

test('a poll is kept alive with spaces before its JSON, unless its connection has carried a large answer', async () => {
  await using server = createServer(({ socket }, response) => {
    const kept = [sendKeepAlive(socket, response), sendKeepAlive(socket, response)];
    noteAnswer(socket, 5000);
    response.end(JSON.stringify([...kept, sendKeepAlive(socket, response)]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  expect(response.headers.get('content-type')).toBe('application/json');
  expect(await response.text()).toBe('  [true,true,false]');
});

test('a download is written whole, 64 KiB at a time', () => {
  const bytes = Buffer.alloc(150_000, 'hookline!');
  const parts = [...slices(bytes)];
  expect(parts.map(({ length }) => length)).toEqual([65_536, 65_536, 18_928]);
  expect(Buffer.concat(parts).equals(bytes)).toBe(true);
});
