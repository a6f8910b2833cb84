import { type SpawnOptions, type SpawnSyncOptions, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';

export type Command = readonly [program: string, ...args: string[]];

function execute([program, ...args]: Command, options: SpawnSyncOptions): { status: number; stdout: string } {
  const result = spawnSync(program, args, { maxBuffer: 256 * 2 ** 20, ...options });
  if (result.error) throw new Error(`cannot run ${program}: ${result.error.message}`);
  return { status: result.status ?? 130, stdout: String(result.stdout ?? '') };
}

function checked(command: Command, options: SpawnSyncOptions): string {
  const { status, stdout } = execute(command, options);
  if (status !== 0) throw new Error(`cannot go on: ${command.join(' ')} exited with status ${status}`);
  return stdout.trim();
}

/** Runs a command on this terminal and gives its exit status. */
export function exitStatus(command: Command, options: SpawnSyncOptions = {}): number {
  return execute(command, { stdio: 'inherit', ...options }).status;
}

/** Like `exitStatus`, but outlives a signal until the command has ended, so that the caller can clean up after it. */
export async function runToEnd([program, ...args]: Command, options: SpawnOptions = {}): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', ...options });
  const passOn = (signal: NodeJS.Signals) => child.kill(signal);
  process.on('SIGINT', passOn).on('SIGTERM', passOn);
  try {
    const [status] = await once(child, 'exit');
    return status ?? 130;
  } finally {
    process.off('SIGINT', passOn).off('SIGTERM', passOn);
  }
}

/** Runs a command that must succeed. It prints to stderr, so that stdout holds only a script's own result. */
export function run(command: Command, options: SpawnSyncOptions = {}): void {
  checked(command, { stdio: ['inherit', 2, 2], ...options });
}

/** Runs a command that must succeed, and gives what it printed. */
export function output(command: Command, options: SpawnSyncOptions = {}): string {
  return checked(command, { stdio: ['pipe', 'pipe', 'inherit'], ...options });
}

export function succeeds([program, ...args]: Command, options: SpawnSyncOptions = {}): boolean {
  return spawnSync(program, args, { stdio: 'ignore', ...options }).status === 0;
}

export async function until(what: string, condition: () => boolean, timeoutMs = 120_000): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`cannot go on: still waiting for ${what} after ${timeoutMs / 1000} s`);
    await setTimeout(100);
  }
}

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Says what root is for before sudo asks for a password. */
export function needRoot(purpose: string): void {
  if (isRoot()) return;
  console.error(`Using root, through sudo, to ${purpose}`);
  if (!succeeds(['sh', '-c', 'command -v sudo'])) {
    throw new Error(`cannot ${purpose}: it needs root, and there is no sudo; run this as root`);
  }
}

/** The command as root, with these folders first on its PATH, which sudo would reset. */
export function asRoot(command: Command, path: string[] = []): Command {
  const system = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
  const withPath: Command = ['env', `PATH=${[...path, ...system].join(':')}`, ...command];
  return isRoot() ? withPath : ['sudo', ...withPath];
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Runs a script's body. A failure is one line, not a stack trace. */
export async function main(body: () => Promise<number | undefined>): Promise<void> {
  try {
    process.exitCode = (await body()) ?? 0;
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
