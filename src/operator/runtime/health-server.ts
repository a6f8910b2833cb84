import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { bearsToken } from '../../api/digest.ts';
import type { Metrics } from './metrics.ts';
import type { Settings } from './settings.ts';

/** The file is read each time, since the kubelet updates it. */
async function isTokenIn(file: string | undefined, authorization: string): Promise<boolean> {
  const token = file && (await readFile(file, 'utf8').catch(() => undefined));
  return bearsToken(authorization, token);
}

/** Serves the probes and `/metrics`. Liveness checks only that the process answers, as a restart cures no API outage. */
export async function serveHealth(
  { healthPort: port, listen: host, metricsTokenFile }: Settings,
  metrics: Metrics,
  isReady: () => boolean,
): Promise<void> {
  // A wrong token gets what none does, so that the operator's own alerts go on working.
  const scrape = async ({ headers: { authorization = '' } }: IncomingMessage, response: ServerResponse) => {
    const text = await metrics.scrape(await isTokenIn(metricsTokenFile, authorization));
    response.writeHead(200, { 'content-type': metrics.registry.contentType }).end(text);
  };
  const server = createServer((request, response) => {
    if (request.url === '/healthz') response.end('ok\n');
    else if (request.url === '/readyz') response.writeHead(isReady() ? 200 : 503).end();
    else if (request.url !== '/metrics') response.writeHead(404).end();
    else scrape(request, response).catch(() => response.writeHead(500).end());
  });
  await once(server.listen({ port, host }), 'listening');
}
