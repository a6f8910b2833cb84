/** The agents' HTTP API, version 1. Older agents outlive operator upgrades, so its routes stay for ever. */
import { createReadStream } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape as decodePath } from 'node:querystring';
import { finished } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { z } from 'zod';
import { HttpError } from '../../../api/http-error.ts';
import { unitName } from '../../../api/names.ts';
import { messageOf } from '../../../api/text.ts';
import { charmLimits } from '../../../charm/limits.ts';
import { isConflict } from '../../../kube/errors.ts';
import { counts, limits, requestRate } from '../../../protocol/limits.ts';
import * as requests from '../../../protocol/requests.ts';
import type { Operator } from '../../context.ts';
import { inspectionPath } from '../../inspections/webhook.ts';
import { ValueMissing } from '../../state/value-store.ts';
import { bytecodeFor, takeBytecode } from '../bytecode.ts';
import { type Caller, whyFrozen } from '../caller.ts';
import { takeCopy } from '../copies.ts';
import { RateLimiter } from '../cpu-quota.ts';
import { type Content, charmFor, isPermanent, resourceFor, SourceUnavailable, valueFor } from '../downloads.ts';
import { answerHeartbeat, answerLeaderSet, answerSecretRead } from '../mid-hook.ts';
import { answerPoll, type PollConnection } from '../poll.ts';
import { admitInspection, answerAdmission } from './admission.ts';
import { Authenticator } from './authenticator.ts';
import { declaredSize, parseBody, readBody, replyText } from './bodies.ts';
import { answerStandby, replicaPath } from './standby-copies.ts';
import { Connections, InFlightLimit } from './throttle.ts';
import { isLargeBody, noteAnswer, sendKeepAlive, shouldReconnect, slices, takeAuthorization } from './tuning.ts';

const stalledReaderMs = 30_000;

const headersFor = (text: string) => ({
  'content-type': 'application/json',
  'content-length': Buffer.byteLength(text),
});

function refuse(request: IncomingMessage, response: ServerResponse, { code, message }: HttpError): void {
  const text = JSON.stringify({ error: message });
  if (code === 429) response.setHeader('retry-after', '1');
  if (code === 502) response.setHeader('retry-after', '3');
  // A caller that is not authenticated may not keep a connection open.
  if (code === 401 || code === 410) response.setHeader('connection', 'close');
  endAfterBody(request, response, code, text);
}

/** Ends only once the whole body has arrived. Closing sooner resets the connection before the sender reads the answer. */
function endAfterBody(request: IncomingMessage, response: ServerResponse, code: number, text: string): void {
  response.writeHead(code, headersFor(text)).write(text);
  finished(request.resume(), () => response.end());
}

export class Routes {
  readonly #op: Operator;
  readonly #isActive: () => boolean;
  readonly #authenticator: Authenticator;
  readonly #rate = new RateLimiter(requestRate);
  readonly #connections = new Connections(2 * counts.requestsAtOnce);
  readonly #requests = new InFlightLimit({ each: counts.requestsAtOnce, total: Infinity, what: 'requests' });
  // By model. The total is twice one model's limit, so that no model can shut out the others.
  readonly #largeBodies = new InFlightLimit({
    each: limits.request,
    total: 2 * limits.request,
    what: 'large requests',
  });
  readonly #valueDownloads = new InFlightLimit({ each: 4, total: 16, what: 'downloads of large values' });
  readonly #copies = new InFlightLimit({ each: charmLimits.archive, total: 2 * charmLimits.archive, what: 'copies' });

  constructor(op: Operator, isActive: () => boolean) {
    this.#op = op;
    this.#isActive = isActive;
    this.#authenticator = new Authenticator(op);
  }

  /** Never rejects. `signal` aborts when the agent hangs up or the operator shuts down. */
  async handle(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    let known: Caller | undefined;
    try {
      const path = request.url?.split('?')[0];
      if (path === this.#op.webhook.path) return await answerAdmission(request, response, signal);
      if (path === inspectionPath(this.#op.webhook.path))
        return await admitInspection(this.#op, request, response, signal);
      if (path === replicaPath) return await answerStandby(this.#op, request, response);
      const caller = await this.#authenticator.callerOf(takeAuthorization(request));
      known = caller;
      this.#connections.note(caller.uid, request.socket);
      this.#admit(caller);
      if (request.url !== '/v1/next') this.#refuseIfFrozen(caller);
      await this.#requests.using(caller.uid, 1, () => {
        if (request.method === 'GET') return this.#get(caller, request, response);
        if (request.method === 'PUT') return this.#put(caller, request, response);
        return this.#post(caller, request, response, signal);
      });
    } catch (error) {
      if (!(error instanceof HttpError) && !signal.aborted) {
        const unit = known && { model: known.model, unit: unitName(known.application, known.unit) };
        const level = isConflict(error) ? 'debug' : 'warn';
        this.#op.log[level]({ ...unit, error: messageOf(error) }, 'cannot answer an agent');
      }
      const refusal =
        error instanceof HttpError ? error : new HttpError(503, 'the operator cannot answer now; its log says why');
      if (!signal.aborted) this.#op.metrics.agentRefused(refusal.code);
      if (response.headersSent) response.destroy();
      else refuse(request, response, refusal);
    }
  }

  #admit(caller: Caller): void {
    if (!this.#rate.take(caller.uid))
      throw new HttpError(429, `over the limit of ${requestRate.perSecond} requests a second`);
    const spent = this.#op.agents.cpuQuota.spentBy(caller);
    if (spent) throw new HttpError(429, `this ${spent} has used up its share of the operator's time`);
  }

  /** Answers 423 while one of the unit's ledgers is lost. The agent retries, so its hook and its result are kept. */
  #refuseIfFrozen(caller: Caller): void {
    const why = whyFrozen(this.#op, caller);
    if (why) throw new HttpError(423, why);
  }

  async #post(caller: Caller, request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { socket } = request;
    const began = this.#op.now();
    const size = declaredSize(request);
    const keepAlive = () => this.#isActive() && sendKeepAlive(socket, response);
    const connection = { signal, isLarge: isLargeBody(size), keepAlive };
    const answer = async () => this.#answer(caller, request.url, await readBody(request, size, signal), connection);
    const reply = await (connection.isLarge ? this.#largeBodies.using(caller.model, size, answer) : answer());
    // The process may have been suspended past its Lease, and must not then send what it decided before.
    if (!this.#isActive()) throw new HttpError(503, 'this operator is not the active one');
    this.#op.agents.cpuQuota.charge(caller, () => {
      const text = replyText(reply, request.headers);
      const closes = shouldReconnect(socket, this.#op.now() - began);
      if (!response.headersSent)
        response.writeHead(200, { ...headersFor(text), ...(closes && { connection: 'close' }) });
      noteAnswer(socket, text.length);
      response.end(text);
    });
  }

  #answer(caller: Caller, path: string | undefined, body: Buffer, connection: PollConnection): Promise<unknown> {
    const op = this.#op;
    const as = <Schema extends z.ZodType>(schema: Schema) =>
      op.agents.cpuQuota.charge(caller, () => parseBody(schema, body));
    if (path === '/v1/next') {
      const poll = as(requests.poll);
      if (poll.result && !poll.terminating) this.#refuseIfFrozen(caller);
      return answerPoll(op, caller, poll, connection);
    }
    if (path === '/v1/heartbeat') return answerHeartbeat(op, caller, as(requests.heartbeat));
    if (path === '/v1/leader-set') return answerLeaderSet(op, caller, as(requests.leaderSet));
    if (path === '/v1/secret') return answerSecretRead(op, caller, as(requests.secretRead));
    throw new HttpError(404, 'no such route');
  }

  async #put(caller: Caller, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, route, digest] = /^\/v1\/(copies|bytecode)\/([^/]+)$/.exec(request.url ?? '') ?? [];
    if (!digest) throw new HttpError(404, 'no such route');
    const take = async () => {
      if (route === 'bytecode') return takeBytecode(this.#op, caller, digest, request);
      if (await takeCopy(this.#op, caller, digest, request)) return;
      throw new HttpError(404, "that is neither this pod's charm nor one of its resources");
    };
    const size = declaredSize(request, route === 'bytecode' ? limits.bytecode : charmLimits.archive);
    await this.#copies.using(caller.model, size, take).catch((error: unknown) => {
      throw isPermanent(error) ? new HttpError(400, 'the copy does not have that digest') : error;
    });
    endAfterBody(request, response, 200, '{}');
  }

  async #get(caller: Caller, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, route, name = ''] =
      /^\/v1\/(charm|bytecode|resources|values)(?:\/([^/]+))?$/.exec(request.url ?? '') ?? [];
    const send = async (find: () => Promise<Content>) => {
      const content = await find().catch((error: unknown) => {
        if (isPermanent(error) || error instanceof ValueMissing) throw new HttpError(400, messageOf(error));
        throw error instanceof SourceUnavailable ? new HttpError(502, error.message) : error;
      });
      if (!content) throw new HttpError(404, 'not found');
      // A reader that stalls would otherwise count against the limits on requests and downloads for ever.
      response.setTimeout(stalledReaderMs, () => response.destroy());
      await pipeline(
        Buffer.isBuffer(content) ? slices(content) : createReadStream(content.path),
        response.writeHead(200),
      );
    };
    if (route === 'charm') return send(() => charmFor(this.#op, caller));
    if (route === 'bytecode') return send(() => bytecodeFor(this.#op, caller));
    if (route === 'resources') return send(() => resourceFor(this.#op, caller, decodePath(name)));
    if (route !== 'values') throw new HttpError(404, 'no such route');
    return this.#valueDownloads.using(caller.model, 1, () => send(() => valueFor(this.#op, caller, name)));
  }
}
