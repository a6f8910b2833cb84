import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Metrics } from './metrics.ts';

/** `/healthz`, `/readyz` and `/metrics`. Liveness asks only that the event loop turns: an API outage is no reason to restart. */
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
