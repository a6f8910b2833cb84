/** Turns one job into its result: fetches what it needs, runs the charm, and answers its hook tools meanwhile. */
import { existsSync, lstatSync } from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf } from '../api/text.ts';
import { personLeft } from '../protocol/attach.ts';
import type { Job, LeaderSetReply, Run, SecretReply } from '../protocol/job.ts';
import { limits } from '../protocol/limits.ts';
import type { Result } from '../protocol/requests.ts';
import { ActionOutput } from './action-output.ts';
import type { Attachment } from './attachment.ts';
import { Bytecode } from './bytecode.ts';
import { Copies } from './copies.ts';
import { Debugger } from './debugger.ts';
import { Downloads } from './downloads.ts';
import { Edits } from './edits.ts';
import { hookEnvironment } from './environment.ts';
import { Heartbeats } from './heartbeat.ts';
import type { ExecRequest } from './juju-exec.ts';
import { type Command, type Exit, Launcher } from './launcher.ts';
import type { Log } from './log.ts';
import type { OperatorClient } from './operator-client.ts';
import type { Pod } from './pod.ts';
import { truncate } from './text.ts';
import { HookContext, type Services } from './tools/context.ts';
import { toJson } from './tools/format.ts';
import { WarmStart } from './warm-start.ts';

type Ending = Pick<Result, 'outcome' | 'exitCode' | 'cause'>;

/**
 * A reason to pass to `abort`. Without one it builds an error with a stack trace, the costliest part of ending a job.
 */
const ended = new Error('the job has ended');

/** The longest delay that a timer takes. */
const maxTimerMs = 2 ** 31 - 1;

export class JobRunner {
  readonly #pod: Pod;
  readonly #operator: OperatorClient;
  readonly #log: Log;
  readonly #downloads: Downloads;
  readonly #launcher: Launcher;
  readonly copies: Copies;
  readonly #bytecode: Bytecode;
  readonly #warmStart: WarmStart;
  readonly debugger: Debugger;
  readonly edits: Edits;
  #running: HookContext | undefined;
  #isAttended = false;
  /** The pod is going, so a signal that ends a hook is no fault of the charm's. */
  terminating = false;

  constructor(pod: Pod, operator: OperatorClient, log: Log) {
    this.#pod = pod;
    this.#operator = operator;
    this.#log = log;
    this.copies = new Copies(pod.stateDir, operator, log);
    this.#downloads = new Downloads(pod, operator, this.copies);
    this.#launcher = new Launcher(pod);
    this.#bytecode = new Bytecode(pod, operator, this.#downloads);
    this.#warmStart = new WarmStart(pod);
    this.debugger = new Debugger(pod);
    this.edits = new Edits(pod, this.#downloads, log);
  }

  /** The context of the charm process that is running now. */
  get running(): HookContext | undefined {
    return this.#running;
  }

  /** Undefined when the job turns out to be stale. `exec` is the command for a job of that kind. */
  async run(job: Job, vouchedAt: number, exec: ExecRequest | undefined): Promise<Result | undefined> {
    const { run } = job;
    this.copies.mayBeLast = job.hasDownloads === true;
    const log = this.#log.forJob(jobName(run));
    // Aborted with an ending to cut the job short, and in any case once the job is over.
    const over = new AbortController();
    const heartbeats = new Heartbeats(this.#operator, {
      job,
      vouchedAt,
      progress: () => context.progress.report(),
      isAttended: () => this.#isAttended,
      copies: this.copies,
      abort: (cause, fails) => over.abort({ outcome: fails ? 'failed' : 'interrupted', cause } satisfies Ending),
      signal: over.signal,
    });
    const env = hookEnvironment(this.#pod, job);
    const context: HookContext = new HookContext(
      job,
      env,
      this.#pod,
      this.#services(job, heartbeats, log, over.signal),
    );
    const output = new ActionOutput();
    const startedAt = Date.now();
    const began = performance.now();

    let ending: Ending;
    try {
      await this.#downloads.ensureCharm(job.charm, over.signal);
      if (!(await this.#downloads.ensureValues(job.snapshot, over.signal))) {
        over.abort(ended);
        return undefined;
      }
      using _bytecode = run.kind === 'hook' && run.warmStart ? await this.#bytecode.around(job.charm, log) : undefined;
      log.started();
      ending = await this.#execute(context, exec, output, over);
    } catch (error) {
      ending = { outcome: 'failed', cause: messageOf(error) };
    }
    if (over.signal.aborted) ending = over.signal.reason as Ending;
    over.abort(ended);

    // As in Juju, the changes of a `juju-exec` command are committed whatever its exit code, which goes to its caller.
    const outcome = run.kind === 'exec' && ending.exitCode !== undefined ? 'succeeded' : ending.outcome;
    const result: Result = {
      ticket: job.ticket,
      startedAt,
      durationMs: Math.round(performance.now() - began),
      ...ending,
      outcome,
      ...(ending.cause !== undefined && { cause: truncate(ending.cause, limits.message) }),
      progress: context.progress.report(),
      effects: outcome === 'succeeded' ? context.effects() : {},
      ...(run.kind === 'action' && { action: actionReport(context, output, ending) }),
    };
    log.ended({ ...result, outcome: ending.outcome });
    return result;
  }

  async #execute(
    context: HookContext,
    exec: ExecRequest | undefined,
    output: ActionOutput,
    over: AbortController,
  ): Promise<Ending> {
    const { run, env } = context;
    if (run.kind === 'exec') {
      if (!exec) return { outcome: 'interrupted', cause: 'the caller of juju-exec has left' };
      const command = exec.command(context);
      if (exec.attachment) return this.#launchAttached(command, exec.attachment, context, over);
      return this.#launch(command, context, over.signal);
    }
    const file = findExecutable(this.#pod.charmDir, `${run.kind}s/${run.name}`);
    const { session } = this.debugger;
    const debugged = session?.hold(run.name, file, env);
    if (session && debugged) {
      const ending = await this.#launchAttached(debugged, session.attachment, context, over);
      const cut = over.signal.reason as Ending | undefined;
      // Whoever interrupts a held hook wants the unit back, so its retry must not be held too.
      if (cut?.outcome === 'failed') session.attachment.close(`${run.name} was ${cut.cause}`);
      session.release(cut ?? ending);
      return ending;
    }
    if (!file && run.kind === 'hook') return { outcome: 'succeeded', exitCode: 0 };
    if (!file) return { outcome: 'failed', cause: `action not implemented on unit "${this.#pod.unit}"` };
    using _offer = run.warmStart ? await this.#warmStart.offer(env, context.services.log) : undefined;
    if (run.kind === 'hook') return await this.#launch({ file, env }, context, over.signal);
    const { timeoutMs } = run;
    const timedOut: Ending = { outcome: 'failed', cause: `timed out after ${formatDuration(timeoutMs ?? 0)}` };
    const timer = timeoutMs ? setTimeout(() => over.abort(timedOut), Math.min(timeoutMs, maxTimerMs)) : undefined;
    const capture: Command['capture'] = (stream, chunk) => output.add(stream, chunk);
    return await this.#launch({ file, env, capture }, context, over.signal).finally(() => clearTimeout(timer));
  }

  /** The job ends as soon as its person has gone, and commits nothing. */
  async #launchAttached(
    command: Command,
    { gone, hasTerminal }: Attachment,
    context: HookContext,
    over: AbortController,
  ): Promise<Ending> {
    const withdraw = () => over.abort({ outcome: 'interrupted', cause: personLeft } satisfies Ending);
    gone.addEventListener('abort', withdraw);
    if (gone.aborted) withdraw();
    this.#isAttended = hasTerminal;
    if (hasTerminal) {
      context.services.log.agent('INFO', "running on a person's terminal");
      context.services.progressChanged();
    }
    try {
      return await this.#launch(command, context, over.signal);
    } finally {
      gone.removeEventListener('abort', withdraw);
      this.#isAttended = false;
    }
  }

  async #launch(command: Command, context: HookContext, kill: AbortSignal): Promise<Ending> {
    this.#running = context;
    try {
      return endingOf(await this.#launcher.run(command, context.services.log, kill), this.terminating);
    } catch (error) {
      const name = command.file.includes('/') ? relative(this.#pod.charmDir, command.file) : command.file;
      return { outcome: 'failed', cause: `cannot execute ${name}: ${explainSpawnError(error)}` };
    } finally {
      this.#running = undefined;
    }
  }

  #services({ ticket }: Job, heartbeats: Heartbeats, log: Log, signal: AbortSignal): Services {
    const post = async <T>(path: string, body: object) =>
      (await this.#operator.post<T>(path, () => ({ ticket, ...body }), { silenceMs: 10_000, signal })).reply;
    return {
      log,
      isLeader: () => heartbeats.isLeader(),
      progressChanged: () => heartbeats.progressChanged(),
      readValue: (value) => this.#downloads.readValue(value),
      fetchResource: (name, resource) => this.#downloads.resource(name, resource, signal),
      setLeaderSettings: (changes) => post<LeaderSetReply>('/v1/leader-set', { changes }),
      readSecret: (read) => post<SecretReply>('/v1/secret', read),
    };
  }
}

function jobName(run: Run): string {
  if (run.kind === 'exec') return 'juju-exec';
  return run.kind === 'action' ? `action/${run.name}` : run.name;
}

/** Finds the file to run. A link is run by its own name, since scripts switch on that. A dangling link is a failure. */
function findExecutable(charmDir: string, ownFile: string): string | undefined {
  if (!existsSync(join(charmDir, 'metadata.yaml'))) throw new Error('charm missing from disk');
  return ['dispatch', ownFile]
    .map((name) => join(charmDir, name))
    .find((path) => lstatSync(path, { throwIfNoEntry: false }));
}

function endingOf(exit: Exit, terminating: boolean): Ending {
  if ('code' in exit) return { outcome: exit.code === 0 ? 'succeeded' : 'failed', exitCode: exit.code };
  const stopped = terminating && (exit.signal === 'SIGTERM' || exit.signal === 'SIGKILL');
  return { outcome: stopped ? 'interrupted' : 'failed', cause: `killed by ${exit.signal}` };
}

function explainSpawnError(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'EACCES') return 'permission denied; give it the execute bit';
  if (code === 'ENOENT') return 'it or its interpreter is missing; check its #! line, and that its lines end in LF';
  return messageOf(error);
}

function actionReport(context: HookContext, output: ActionOutput, { exitCode }: Ending): Result['action'] {
  const results = new Map<string, unknown>([...context.actionResults, ...output.entries()]);
  if (exitCode !== undefined) results.set('return-code', exitCode);
  return { results: toJson(results), failure: context.actionFailure };
}

function formatDuration(ms: number): string {
  if (ms % 3_600_000 === 0) return `${ms / 3_600_000}h`;
  return ms % 60_000 === 0 ? `${ms / 60_000}m` : `${ms / 1000}s`;
}
