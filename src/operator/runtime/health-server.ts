import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Metrics } from './metrics.ts';

/** Serves the probes and `/metrics`. Liveness checks only that the process answers, as a restart cures no API outage. */
export async function serveHealth(
  port: number,
  host: string | undefined,
  metrics: Metrics,
  isReady: () => boolean,
): Promise<void> {
  const server = createServer((request, response) => {
    if (request.url === '/healthz') response.end('ok\n');
    else if (request.url === '/readyz') response.writeHead(isReady() ? 200 : 503).end();
    else if (request.url !== '/metrics') response.writeHead(404).end();
    else {
      metrics.registry.metrics().then(
        (text) => response.writeHead(200, { 'content-type': metrics.registry.contentType }).end(text),
        () => response.writeHead(500).end(),
      );
    }
  });
  await once(server.listen({ port, host }), 'listening');
}
