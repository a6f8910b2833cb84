/** Answers the kubelet: the charm container's readiness probe, and each workload container's startup probe. */
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { workloadProbePath } from '../protocol/layout.ts';

/** How long a probe that would fail is held open: just under its timeout. The pod then turns Ready without delay. */
const holdMs = 4_000;

type Check = () => boolean | Promise<boolean>;

export class Probe {
  readonly #file: string;
  /** By path. */
  readonly #checks = new Map<string, Check>([['/v1/health', () => this.#ready]]);
  readonly #held = new Map<ServerResponse, Check>();
  #ready: boolean;

  /** `file` remembers the charm container's readiness, so a restart while the operator is away fails no probe. */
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
    this.recheck();
  }

  addWorkload(container: string, hasStarted: Check): void {
    this.#checks.set(workloadProbePath(container), hasStarted);
  }

  /** Answers the held probes that now pass. */
  recheck(): void {
    for (const [response, check] of this.#held) void this.#answerIf(check, response);
  }

  /** Answers as Pebble's health endpoint does, on a socket that is already listening. */
  serve(fd: number): Server {
    const server = createServer((request, response) => {
      const [path = '', query] = (request.url ?? '').split('?');
      const check = this.#checks.get(path);
      if (!check) response.writeHead(404).end();
      else if (query === 'level=alive') this.#answer(response, true);
      else this.#hold(response, check);
    });
    server.maxConnections = 64;
    return server.setTimeout(2 * holdMs).listen({ fd });
  }

  #hold(response: ServerResponse, check: Check): void {
    this.#held.set(response, check);
    const timer = setTimeout(() => this.#answer(response, false), holdMs);
    response.once('close', () => {
      clearTimeout(timer);
      this.#held.delete(response);
    });
    void this.#answerIf(check, response);
  }

  async #answerIf(check: Check, response: ServerResponse): Promise<void> {
    if (await check()) this.#answer(response, true);
  }

  #answer(response: ServerResponse, healthy: boolean): void {
    if (response.headersSent) return;
    response.writeHead(healthy ? 200 : 503, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ result: { healthy } }));
  }
}
