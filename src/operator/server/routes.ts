/** The agents' HTTP API, version 1. Older agents outlive operator upgrades, so its routes stay for ever. */
import { createReadStream } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { z } from 'zod';
import { unitName } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import { isConflict } from '../../kube/errors.ts';
import { limits, requestRate } from '../../protocol/limits.ts';
import * as requests from '../../protocol/requests.ts';
import type { Caller } from '../agents/caller.ts';
import { type Content, charmFor, isPermanent, resourceFor, valueFor } from '../agents/downloads.ts';
import { answerHeartbeat, answerLeaderSet, answerSecretRead } from '../agents/mid-hook.ts';
import { answerPoll } from '../agents/poll.ts';
import type { Operator } from '../context.ts';
import { ValueMissing } from '../state/value-store.ts';
import { Authenticator } from './authenticator.ts';
import { HttpError } from './http-error.ts';
import { Budget, RateLimiter } from './throttle.ts';

const largeBody = 64 * 1024;

function parse<Schema extends z.ZodType>(schema: Schema, body: Buffer): z.output<Schema> {
  let json: unknown;
  try {
    json = JSON.parse(body.toString());
  } catch {
    throw new HttpError(400, 'the request is not JSON');
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new HttpError(400, `the request is not valid at ${issue?.path.slice(0, 3).join('.')}: ${issue?.message}`);
}

function sendJson(response: ServerResponse, code: number, body: unknown): void {
  const text = JSON.stringify(body);
  const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) };
  response.writeHead(code, code === 429 ? { ...headers, 'retry-after': '1' } : headers).end(text);
}

export class Routes {
  readonly #op: Operator;
  readonly #isActive: () => boolean;
  readonly #authenticator: Authenticator;
  readonly #rate = new RateLimiter(requestRate);
  readonly #requests = new Budget({ each: 16, total: Infinity, what: 'requests' });
  readonly #largeBodies = new Budget({ each: limits.request, total: 1.5 * limits.request, what: 'large requests' });
  readonly #valueDownloads = new Budget({ each: 4, total: 16, what: 'downloads of large values' });

  constructor(op: Operator, isActive: () => boolean) {
    this.#op = op;
    this.#isActive = isActive;
    this.#authenticator = new Authenticator(op);
  }

  /** Never rejects. `signal` aborts when the agent hangs up or the operator winds down. */
  async handle(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    let caller: Caller | undefined;
    try {
      const known = await this.#authenticator.callerOf(request.headers.authorization);
      caller = known;
      this.#rate.take(known.uid);
      await this.#requests.using(known.uid, 1, () =>
        request.method === 'GET' ? this.#get(known, request, response) : this.#post(known, request, response, signal),
      );
    } catch (error) {
      if (!(error instanceof HttpError) && !signal.aborted) {
        const unit = caller && { model: caller.model, unit: unitName(caller.application, caller.unit) };
        this.#op.log[isConflict(error) ? 'debug' : 'warn'](
          { ...unit, error: messageOf(error) },
          'cannot answer an agent',
        );
      }
      if (response.headersSent) response.destroy();
      else if (error instanceof HttpError) sendJson(response, error.code, { error: error.message });
      else sendJson(response, 503, { error: 'the operator cannot answer now; its log says why' });
    }
  }

  async #post(caller: Caller, request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const size = Number(request.headers['content-length']);
    if (!Number.isInteger(size)) throw new HttpError(400, 'the request needs a Content-Length');
    if (size > limits.request) throw new HttpError(413, `the request is over the limit of ${limits.request} bytes`);
    const answer = async () => this.#answer(caller, request.url, await buffer(request), signal);
    const reply = await (size > largeBody ? this.#largeBodies.using(caller.model, size, answer) : answer());
    // An operator that was frozen must not hand out what it decided before it lost the lease.
    if (!this.#isActive()) throw new HttpError(503, 'this operator is not the active one');
    sendJson(response, 200, reply);
  }

  #answer(caller: Caller, path: string | undefined, body: Buffer, signal: AbortSignal): Promise<unknown> {
    const op = this.#op;
    if (path === '/v1/next') return answerPoll(op, caller, parse(requests.poll, body), signal, body.length > largeBody);
    if (path === '/v1/heartbeat') return answerHeartbeat(op, caller, parse(requests.heartbeat, body));
    if (path === '/v1/leader-set') return answerLeaderSet(op, caller, parse(requests.leaderSet, body));
    if (path === '/v1/secret') return answerSecretRead(op, caller, parse(requests.secretRead, body));
    throw new HttpError(404, 'no such route');
  }

  async #get(caller: Caller, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, route, name = ''] = /^\/v1\/(charm|resources|values)(?:\/([^/]+))?$/.exec(request.url ?? '') ?? [];
    const send = async (find: () => Promise<Content>) => {
      const content = await find().catch((error: unknown) => {
        if (isPermanent(error) || error instanceof ValueMissing) throw new HttpError(400, messageOf(error));
        throw error;
      });
      if (!content) throw new HttpError(404, 'not found');
      // A reader that stalls must not hold its share of the budget for ever.
      response.setTimeout(30_000, () => response.destroy());
      await pipeline(Buffer.isBuffer(content) ? [content] : createReadStream(content.path), response.writeHead(200));
    };
    if (route === 'charm') return send(() => charmFor(this.#op, caller));
    if (route === 'resources') return send(() => resourceFor(this.#op, caller, decodeURIComponent(name)));
    if (route !== 'values') throw new HttpError(404, 'no such route');
    return this.#valueDownloads.using(caller.model, 1, () => send(() => valueFor(this.#op, caller, name)));
  }
}
