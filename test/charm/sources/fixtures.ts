import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { type CacheOptions, CharmCache } from '../../../src/charm/sources/cache.ts';
import type { Identity } from '../../support/registry.ts';
import { scratch } from '../fixtures.ts';

export function newCache(options: Partial<CacheOptions> = {}): CharmCache {
  const cache = new CharmCache({
    dir: scratch(),
    charmhubUrl: '',
    architecture: 'amd64',
    policy: { allow: [] },
    mirrors: {},
    insecureRegistries: [],
    retryDelaysMs: [0, 0],
    ...options,
  });
  onTestFinished(() => cache.close());
  return cache;
}

export interface Served {
  server: Server;
  url: string;
  host: string;
  requests: IncomingMessage[];
}

/** A server on loopback for the length of the test. */
export async function serve(listener: RequestListener, tls?: Identity): Promise<Served> {
  const requests: IncomingMessage[] = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on('request', (request) => requests.push(request)).on('request', listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { server, host, url: `${tls ? 'https' : 'http'}://${host}`, requests };
}
