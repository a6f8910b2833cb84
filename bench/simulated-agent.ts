/** An agent with no pod and no charm: the real agent's client, on a connection of its own, with a pod-bound token. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { type Credentials, OperatorClient, retryDelayMs } from '../src/agent/operator-client.ts';
import type { Job, PollReply } from '../src/protocol/job.ts';
import { pollSilenceMs } from '../src/protocol/limits.ts';
import type { Effects, Poll, Result } from '../src/protocol/requests.ts';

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
 * A connection that is refused or dropped costs the operator nothing, and thousands a second would take a core from it
 * here. So one agent tries for all, and each then goes on with its own delay.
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
  readonly #behaviour: Behaviour;
  readonly #client: OperatorClient;
  readonly #stopping = new AbortController();

  constructor(credentials: Credentials, behaviour: Behaviour) {
    this.#behaviour = behaviour;
    const pause = async (ms: number, signal: AbortSignal, error: unknown) => {
      if (!error) return sleep(ms, undefined, { signal });
      await untilListening(credentials.url);
      // At least the delay that it would have reached, had it been refused all along.
      const reachedMs = retryDelayMs(10, this.#client.failingForMs, 0, Math.random());
      await sleep(Math.max(ms, reachedMs), undefined, { signal });
    };
    this.#client = new OperatorClient({ credentials: () => credentials, pause }, { agent: () => {} });
    this.#run().catch((error: unknown) => {
      if (!this.#stopping.signal.aborted) throw error;
    });
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #run(): Promise<void> {
    const poll: Poll = { boot: randomUUID(), ready: false, execWaiting: false, terminating: false };
    for (let reply = await this.#poll(poll); reply.next !== 'exit'; reply = await this.#poll(poll)) {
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

  async #poll(poll: Poll): Promise<PollReply> {
    let attempts = 0;
    // A repeat says that it is not ready. The operator corrects that at once, which shows when it is back.
    const body = () => (attempts++ > 0 ? { ...poll, ready: false } : poll);
    const options = { silenceMs: pollSilenceMs, signal: this.#stopping.signal };
    const { reply } = await this.#client.post<PollReply>('/v1/next', body, options);
    if (attempts > 1) this.#behaviour.onRecovered(this);
    // Among thousands of sockets, Node may not have freed this one yet, and the next poll would open a second.
    await setImmediate();
    return reply;
  }
}
