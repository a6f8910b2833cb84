/**
 * Runs a charm's process. Its output goes through FIFOs, because what Node calls a pipe is a socket, on which
 * `echo > /dev/stderr` fails.
 */
import { execFileSync, spawn } from 'node:child_process';
import { closeSync, constants, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf } from '../api/text.ts';
import { LineLogger, type Log, type Stream } from './log.ts';
import type { Pod } from './pod.ts';

export interface Command {
  file: string;
  args?: string[];
  stdin?: string | Readable;
  env: Record<string, string>;
  /** Takes the output in place of the log, until the process exits. */
  capture?: (stream: Stream, chunk: Buffer) => void;
}

export type Exit = { code: number } | { signal: NodeJS.Signals };

const fifosPerBatch = 32;
const chunkBytes = 64 * 1024;
/**
 * The most that Linux lets a pipe hold, and so the most to read after an exit. A surviving child could write for ever.
 */
const maxPipeBytes = 1024 * 1024;

export class Launcher {
  readonly #pod: Pod;
  #fifos: string[] = [];

  constructor(pod: Pod) {
    this.#pod = pod;
  }

  /** Settles when the process exits, whoever still holds its pipes. `kill` ends its whole process group. */
  async run(command: Command, log: Log, kill: AbortSignal): Promise<Exit> {
    kill.throwIfAborted();
    const fifos = { stdout: this.#takeFifo(), stderr: this.#takeFifo() };
    const stdout = new OutputPipe(fifos.stdout, 'stdout', log, command.capture);
    const stderr = new OutputPipe(fifos.stderr, 'stderr', log, command.capture);
    let onKill = () => {};
    try {
      return await new Promise<Exit>((resolve, reject) => {
        const child = spawn(command.file, command.args ?? [], {
          cwd: this.#pod.charmDir,
          env: command.env,
          detached: true,
          stdio: [command.stdin === undefined ? 'ignore' : 'pipe', stdout.writeFd, stderr.writeFd],
        });
        // Start reading after the spawn, so that this set-up overlaps the start of the process.
        stdout.follow();
        stderr.follow();
        child.on('error', reject).on('exit', (code, signal) => resolve(signal ? { signal } : { code: code ?? 1 }));
        // A process may exit before it has read all of its input.
        const stdin = child.stdin?.on('error', () => {});
        if (typeof command.stdin === 'string') stdin?.end(command.stdin);
        else if (stdin) command.stdin?.pipe(stdin);
        onKill = () => killGroup(child.pid, log);
        kill.addEventListener('abort', onKill);
      });
    } finally {
      kill.removeEventListener('abort', onKill);
      stdout.processExited();
      stderr.processExited();
    }
  }

  #takeFifo(): string {
    if (this.#fifos.length === 0) {
      const batch = Array.from({ length: fifosPerBatch }, (_, index) => join(this.#pod.stateDir, `fifo-${index}`));
      execFileSync(this.#pod.shim, ['mkfifo', ...batch]);
      this.#fifos = batch;
    }
    return this.#fifos.pop() as string;
  }
}

function killGroup(leader: number | undefined, log: Log): void {
  try {
    if (leader) process.kill(-leader, 'SIGKILL');
  } catch (error) {
    // A charm with sudo can make itself another user's process.
    log.agent('WARNING', `cannot kill process group ${leader}: ${messageOf(error)}`);
  }
}

/** For one synchronous read at a time. */
const scratch = Buffer.allocUnsafeSlow(chunkBytes);

class OutputPipe {
  readonly writeFd: number;
  readonly #readFd: number;
  readonly #stream: Stream;
  readonly #log: Log;
  readonly #lines: LineLogger;
  #take: (chunk: Buffer) => void;
  #reader: Socket | undefined;

  constructor(fifo: string, stream: Stream, log: Log, capture: Command['capture']) {
    this.#readFd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    this.writeFd = openSync(fifo, constants.O_WRONLY);
    unlinkSync(fifo);
    this.#stream = stream;
    this.#log = log;
    this.#lines = new LineLogger(log, stream);
    this.#take = capture ? (chunk) => capture(stream, chunk) : (chunk) => this.#lines.write(chunk);
  }

  /** Reads until the last writer has gone, and then closes the pipe. */
  follow(): void {
    this.#reader ??= new Socket({ fd: this.#readFd, readable: true, writable: false })
      .on('data', (chunk: Buffer) => this.#take(chunk))
      .on('error', (error) => this.#log.agent('WARNING', `cannot read ${this.#stream}: ${error.message}`))
      .on('close', () => this.#lines.flush());
  }

  /** Collects what the process left in the pipe. Whatever its children write later goes to the log. */
  processExited(): void {
    // Our write end was kept open until now. Otherwise the reader could have seen the end, and closed its descriptor
    // early.
    closeSync(this.writeFd);
    for (let total = 0, chunk = this.#readNow(); chunk.length > 0; chunk = this.#readNow()) {
      this.#take(chunk);
      total += chunk.length;
      if (total >= maxPipeBytes) break;
    }
    this.#lines.flush();
    this.#take = (chunk) => this.#lines.write(chunk);
    this.follow();
  }

  #readNow(): Buffer {
    try {
      return Buffer.from(scratch.subarray(0, readSync(this.#readFd, scratch)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return Buffer.alloc(0);
      throw error;
    }
  }
}
