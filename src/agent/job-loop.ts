/**
 * The agent's main loop: long-polls the operator with the last job's result, and runs the next job, until told to exit.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, PollReply } from '../protocol/job.ts';
import { limits, pollSilenceMs } from '../protocol/limits.ts';
import type { Poll, Result, WorkloadEvent } from '../protocol/requests.ts';
import type { JobRunner } from './job-runner.ts';
import type { ExecQueue, ExecRequest } from './juju-exec.ts';
import type { Log } from './log.ts';
import { type Answer, type OperatorClient, Refusal } from './operator-client.ts';
import type { Probe } from './probe.ts';
import { truncate } from './text.ts';
import type { WorkloadEvents } from './workload-events.ts';

export interface LoopParts {
  operator: OperatorClient;
  runner: JobRunner;
  probe: Probe;
  events: WorkloadEvents;
  execs: ExecQueue;
  log: Log;
  /** Called when no job has come for a while. */
  onQuiet: () => void;
}

/** A job that has run, and whose result the operator has yet to answer. */
interface Finished {
  result: Result;
  event?: WorkloadEvent;
  exec?: ExecRequest;
}

/**
 * The idle time before `onQuiet`. Long enough that a unit which is still starting does not pay for a garbage
 * collection.
 */
const quietMs = 10_000;

export class JobLoop {
  readonly #parts: LoopParts;
  readonly #boot = randomUUID();
  #finished: Finished | undefined;
  #held: { news: string; hangUp: AbortController } | undefined;

  constructor(parts: LoopParts) {
    this.#parts = parts;
    parts.execs.onChange = () => this.#reconsider();
    parts.events.onChange = () => {
      this.#reconsider();
      parts.probe.recheck();
    };
  }

  terminate(): void {
    this.#parts.runner.terminating = true;
    this.#parts.runner.debugger.terminate();
    this.#reconsider();
  }

  async run(): Promise<void> {
    const quiet = setTimeout(() => this.#held && this.#parts.onQuiet(), quietMs).unref();
    for (let step = await this.#step(); step !== 'exit'; step = await this.#step()) {
      if (step === 'busy') quiet.refresh();
    }
    // The pod that replaces this one may need them.
    await this.#parts.runner.copies.sent;
  }

  async #step(): Promise<'busy' | 'idle' | 'exit'> {
    const carriedResult = this.#finished !== undefined;
    const answer = await this.#poll();
    if (!answer) return 'idle';
    const { reply, sentAt } = answer;
    this.#parts.probe.set(reply.ready);
    this.#parts.runner.copies.handBack(reply.wanted);
    if (reply.refused !== undefined) this.#refused(reply.refused);
    this.#finished?.exec?.release();
    this.#finished = undefined;
    if (reply.execRefused !== undefined) this.#parts.execs.refuseAll(reply.execRefused);
    if (reply.next === 'exit') return 'exit';
    if (reply.edits) await this.#parts.runner.edits.carryOut(reply.edits);
    if (reply.next === 'idle') return carriedResult || reply.edits ? 'busy' : 'idle';
    await this.#runJob(reply.next, sentAt + reply.heldMs);
    return 'busy';
  }

  /** The fields of a poll that the operator must hear of at once. When they change, the held poll is sent again. */
  #news(): Pick<Poll, 'workloadEvent' | 'execWaiting' | 'terminating'> {
    const { events, execs, runner } = this.#parts;
    return { workloadEvent: events.next, execWaiting: execs.waiting, terminating: runner.terminating };
  }

  #reconsider(): void {
    if (this.#held && this.#held.news !== JSON.stringify(this.#news())) this.#held.hangUp.abort();
  }

  /** Undefined when the poll has to be made again. */
  async #poll(): Promise<Answer<PollReply> | undefined> {
    const news = this.#news();
    const hangUp = new AbortController();
    const { probe, runner } = this.#parts;
    const state = { boot: this.#boot, ready: probe.ready, edits: runner.edits.report };
    const poll: Poll = { ...state, result: this.#finished?.result, ...news };
    const body = (): Poll => ({ ...poll, copies: runner.copies.offered });
    this.#held = { news: JSON.stringify(news), hangUp };
    try {
      const onFrozen = (reason: string) => this.#parts.execs.refuseAll(reason);
      const options = { silenceMs: pollSilenceMs, signal: hangUp.signal, onFrozen };
      return await this.#parts.operator.post<PollReply>('/v1/next', body, options);
    } catch (error) {
      if (error instanceof Refusal) await this.#retreat(error.message, news.workloadEvent);
      else if (!hangUp.signal.aborted) throw error;
      return undefined;
    } finally {
      this.#held = undefined;
    }
  }

  /** Handles a poll that the operator refused for good. Its result is replaced by a bare failure, and then dropped. */
  async #retreat(reason: string, offered: WorkloadEvent | undefined): Promise<void> {
    const finished = this.#finished;
    const cause = truncate(`the operator refused the result: ${reason}`, limits.message);
    if (finished && !finished.result.cause?.startsWith('the operator refused the result')) {
      this.#refused(reason);
      const { ticket, startedAt, durationMs, exitCode, progress } = finished.result;
      const result: Result = {
        ticket,
        startedAt,
        durationMs,
        exitCode,
        progress,
        outcome: 'failed',
        cause,
        effects: {},
      };
      this.#finished = { result };
      return;
    }
    this.#parts.log.agent('ERROR', `the operator refused a poll: ${reason}`);
    if (finished) this.#finished = undefined;
    else if (offered) this.#parts.events.settle(offered, 'failed');
    await sleep(1_000);
  }

  #refused(reason: string): void {
    const { result, event, exec } = this.#finished ?? {};
    this.#parts.log.agent('ERROR', `the result was not committed: ${reason}`);
    if (result?.outcome !== 'succeeded') return;
    if (event) this.#parts.events.settle(event, 'failed');
    exec?.release(reason);
  }

  async #runJob(job: Job, vouchedAt: number): Promise<void> {
    const { runner, events, execs } = this.#parts;
    const event = job.run.kind === 'hook' ? events.find(job.run.workloadEvent) : undefined;
    const exec = job.run.kind === 'exec' ? execs.oldest : undefined;
    const result = await runner.run(job, vouchedAt, exec);
    // The operator may need a moment to see what made the job stale.
    if (!result) return sleep(50);
    if (event) events.settle(event, result.outcome);
    if (exec) execs.finish(exec, result);
    this.#finished = { result, event, exec };
  }
}
