/**
 * Runs a charm's process. Its output goes through FIFOs, because what Node calls a pipe is a socket, on which
 * `echo > /dev/stderr` fails.
 */
import { execFileSync, spawn } from 'node:child_process';
import { closeSync, constants, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { LineLogger, type Log, type Stream } from './log.ts';
import type { Pod } from './pod.ts';
import { messageOf } from './text.ts';

export interface Command {
  file: string;
  args?: string[];
  stdin?: string;
  env: Record<string, string>;
  /** Takes the output in place of the log, until the process exits. */
  capture?: (stream: Stream, chunk: Buffer) => void;
}

export type Exit = { code: number } | { signal: NodeJS.Signals };

const fifosPerBatch = 32;
const chunkBytes = 64 * 1024;
/** The most that Linux lets a pipe hold. Reading on would follow a surviving child for ever. */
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
        child.on('error', reject).on('exit', (code, signal) => resolve(signal ? { signal } : { code: code ?? 1 }));
        // A script may exit before it has read all of itself.
        child.stdin?.on('error', () => {}).end(command.stdin);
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

class OutputPipe {
  readonly writeFd: number;
  readonly #readFd: number;
  readonly #lines: LineLogger;
  #take: (chunk: Buffer) => void;

  constructor(fifo: string, stream: Stream, log: Log, capture: Command['capture']) {
    this.#readFd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    this.writeFd = openSync(fifo, constants.O_WRONLY);
    unlinkSync(fifo);
    this.#lines = new LineLogger(log, stream);
    this.#take = capture ? (chunk) => capture(stream, chunk) : (chunk) => this.#lines.write(chunk);
    new Socket({ fd: this.#readFd, readable: true, writable: false })
      .on('data', (chunk: Buffer) => this.#take(chunk))
      .on('error', (error) => log.agent('WARNING', `cannot read ${stream}: ${error.message}`))
      .on('close', () => this.#lines.flush());
  }

  /** Collects what the process left in the pipe. Whatever its children write later goes to the log. */
  processExited(): void {
    for (let total = 0, chunk = this.#readNow(); chunk.length > 0; chunk = this.#readNow()) {
      this.#take(chunk);
      total += chunk.length;
      if (total >= maxPipeBytes) break;
    }
    this.#lines.flush();
    this.#take = (chunk) => this.#lines.write(chunk);
    // Held until now so that the reader could not see the end and close its descriptor under us.
    closeSync(this.writeFd);
  }

  #readNow(): Buffer {
    const buffer = Buffer.allocUnsafe(chunkBytes);
    try {
      return buffer.subarray(0, readSync(this.#readFd, buffer));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return Buffer.alloc(0);
      throw error;
    }
  }
}
