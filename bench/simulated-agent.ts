/** An agent with no pod and no charm: the real protocol, on a connection of its own, with a real pod-bound token. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SecureContext } from 'node:tls';
import { limitConnecting, readText, retryDelayMs } from '../src/agent/operator-client.ts';
import type { Job, PollReply } from '../src/protocol/job.ts';
import { pollSilenceMs } from '../src/protocol/limits.ts';
import type { Effects, Poll, Result } from '../src/protocol/requests.ts';

export interface Line {
  url: string;
  secureContext: SecureContext;
  token: string;
}

export interface Behaviour {
  /** Stands for the charm. */
  runHook(job: Job): Effects;
  /** Stands for the readiness probe. */
  onReady(): void;
  /** The operator has answered again, after a time when it did not. */
  onRecovered(agent: SimulatedAgent): void;
}

let listening: Promise<void> | undefined;

/**
 * A refused connection costs the operator nothing, and thousands a second would take a core from it here. So one agent
 * tries for all, and each then goes on with its own delay.
 */
function untilListening(url: string): Promise<void> {
  const { hostname: host, port } = new URL(url);
  const tryUntilAccepted = async () => {
    for (let accepted = false; !accepted; await sleep(50, undefined, { ref: false })) {
      const socket = connect({ host, port: Number(port || 443) });
      accepted = await once(socket, 'connect', { signal: AbortSignal.timeout(200) }).then(Boolean, () => false);
      socket.destroy();
    }
    listening = undefined;
  };
  listening ??= tryUntilAccepted();
  return listening;
}

export class SimulatedAgent {
  readonly #line: Line;
  readonly #behaviour: Behaviour;
  readonly #pool: Agent;
  #stopped = false;

  constructor(line: Line, behaviour: Behaviour) {
    this.#line = line;
    this.#behaviour = behaviour;
    const { secureContext } = line;
    this.#pool = new Agent({ keepAlive: true, maxCachedSessions: 0, servername: 'hookline-operator', secureContext });
    void this.#run();
  }

  stop(): void {
    this.#stopped = true;
    this.#pool.destroy();
  }

  async #run(): Promise<void> {
    const poll: Poll = { boot: randomUUID(), ready: false, execWaiting: false, terminating: false };
    for (let reply = await this.#persist(poll); reply && reply.next !== 'exit'; reply = await this.#persist(poll)) {
      if (reply.ready && !poll.ready) this.#behaviour.onReady();
      poll.ready = reply.ready;
      poll.result = reply.next === 'idle' ? undefined : this.#resultOf(reply.next);
    }
  }

  #resultOf(job: Job): Result {
    const progress = { status: { state: 'active' as const, message: '' } };
    const effects = this.#behaviour.runHook(job);
    return { ticket: job.ticket, startedAt: Date.now(), durationMs: 0, outcome: 'succeeded', progress, effects };
  }

  async #persist(poll: Poll): Promise<PollReply | undefined> {
    let failingSince: number | undefined;
    for (let failures = 0; !this.#stopped; failures++) {
      const sentAt = performance.now();
      let wasRefused = false;
      // A wrong `ready` is answered at once, which shows when the operator is back.
      const reply = await this.#send(failures > 0 ? { ...poll, ready: false } : poll).catch(async (error) => {
        failingSince ??= performance.now();
        wasRefused = error.code === 'ECONNREFUSED';
        if (!wasRefused) return;
        await untilListening(this.#line.url);
        // As if it had been trying all along.
        failures += 10;
      });
      if (reply && failures > 0) this.#behaviour.onRecovered(this);
      if (reply) return reply;
      failingSince ??= performance.now();
      const now = performance.now();
      await sleep(retryDelayMs(failures, now - failingSince, wasRefused ? 0 : now - sentAt, Math.random()));
    }
    return undefined;
  }

  async #send(poll: Poll): Promise<PollReply | undefined> {
    const { url, token } = this.#line;
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const outgoing = request(`${url}/v1/next`, { method: 'POST', agent: this.#pool, headers });
    outgoing.setTimeout(pollSilenceMs, () => outgoing.destroy(new Error('no answer')));
    limitConnecting(outgoing, (reason) => outgoing.destroy(new Error(reason)));
    const [response] = await once(outgoing.on('error', () => {}).end(JSON.stringify(poll)), 'response');
    const body = await readText(response);
    return response.statusCode === 200 ? JSON.parse(body) : undefined;
  }
}
