import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server, type ServerResponse } from 'node:http';

/** How long a probe is held open while not ready: just under its timeout. The pod then turns Ready without delay. */
const holdMs = 4_000;

/** The charm container's readiness. A file remembers it, so a restart while the operator is away fails no probe. */
export class Probe {
  readonly #file: string;
  readonly #held = new Set<ServerResponse>();
  #ready: boolean;

  constructor(file: string) {
    this.#file = file;
    this.#ready = existsSync(file);
  }

  get ready(): boolean {
    return this.#ready;
  }

  set(ready: boolean): void {
    if (ready === this.#ready) return;
    this.#ready = ready;
    if (ready) writeFileSync(this.#file, '');
    else rmSync(this.#file, { force: true });
    for (const response of this.#held) this.#answer(response, ready);
  }

  /** Answers as Pebble's health endpoint does, on a socket that is already listening. */
  serve(fd: number): Server {
    const server = createServer((request, response) => {
      const [path, query] = (request.url ?? '').split('?');
      if (path !== '/v1/health') response.writeHead(404).end();
      else if (this.#ready || query === 'level=alive') this.#answer(response, true);
      else this.#hold(response);
    });
    server.maxConnections = 64;
    return server.setTimeout(2 * holdMs).listen({ fd });
  }

  #hold(response: ServerResponse): void {
    this.#held.add(response);
    const timer = setTimeout(() => this.#answer(response, false), holdMs);
    response.once('close', () => {
      clearTimeout(timer);
      this.#held.delete(response);
    });
  }

  #answer(response: ServerResponse, healthy: boolean): void {
    if (response.headersSent) return;
    response.writeHead(healthy ? 200 : 503, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ result: { healthy } }));
  }
}
