import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect, createServer as createTcpServer, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { connect as connectTls, TLSSocket } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { renewedAuthority, serverName, servingPair } from '../../src/operator/agent-api/http/certificates.ts';
import {
  noteAnswer,
  SlicedSocket,
  sendKeepAlive,
  shouldReconnect,
  slices,
  takeAuthorization,
} from '../../src/operator/agent-api/http/tuning.ts';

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

/** The two ends of a loopback connection, with the server's read in slices. */
async function connection(): Promise<{ client: Socket; socket: Socket; sliced: SlicedSocket }> {
  const server = createTcpServer({ pauseOnConnect: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = connect((server.address() as AddressInfo).port, '127.0.0.1');
  const [socket] = await once(server, 'connection');
  server.close();
  onTestFinished(() => void client.destroy());
  return { client, socket: socket.on('error', () => {}), sliced: new SlicedSocket(socket) };
}

test('TLS over a sliced socket carries megabytes both ways, and no read fills its buffer of 1 KiB', async () => {
  const authority = await renewedAuthority(undefined, Date.now());
  const pair = await servingPair(authority, 'localhost', 60_000, Date.now());
  const { client, sliced } = await connection();
  const echo = new TLSSocket(sliced, { isServer: true, ...pair });
  let largest = 0;
  sliced.on('data', ({ length }) => {
    largest = Math.max(largest, length);
  });
  const bytes = randomBytes(3_000_000);
  echo.pipe(echo);
  const agent = connectTls({ socket: client, ca: authority.cert, servername: serverName });
  agent.write(bytes);
  const echoed = Buffer.alloc(bytes.length);
  let filled = 0;
  for await (const chunk of agent) {
    filled += chunk.copy(echoed, filled);
    if (filled === bytes.length) break;
  }
  expect(echoed.equals(bytes)).toBe(true);
  expect(largest).toBe(1000);
});

test('a sliced socket that is not read stops reading, and loses nothing', async () => {
  const { client, socket, sliced } = await connection();
  const bytes = randomBytes(3_000_000);
  client.write(bytes);
  sliced.read(0);
  await once(socket, 'pause');
  expect(sliced.readableLength).toBeLessThan(200_000);
  client.end();
  expect((await buffer(sliced)).equals(bytes)).toBe(true);
});

test.each(['client', 'sliced'] as const)('when the %s end of a connection is destroyed, both close', async (end) => {
  const ends = await connection();
  const closed = [ends.client, ends.sliced].map((one) => once(one.resume(), 'close'));
  ends[end].destroy();
  await Promise.all(closed);
  expect(ends.socket.destroyed).toBe(true);
});

test('a request keeps no token once it has been taken, and keeps its other headers', async () => {
  await using server = createServer((request, response) => {
    const taken = takeAuthorization(request);
    response.end(JSON.stringify({ taken, kept: JSON.stringify([request.headers, request.rawHeaders]) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const headers = { authorization: 'Bearer t0ken', other: 'stays' };
  const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, { headers });
  const { taken, kept } = await response.json();
  expect(taken).toBe('Bearer t0ken');
  expect(kept).toContain('stays');
  expect(kept).not.toContain('t0ken');
});
