/** Runs a program as this process: its signals, its streams and its exit. */
import type { Command } from 'commander';

/** `reportFailure` prints an error, and gives the exit code. */
export async function runProgram(program: Command, reportFailure: (error: unknown) => Promise<number>): Promise<never> {
  // A reader such as `head` may close the pipe early, which is not an error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
  // Errors on stderr are ignored, so that a closed pipe cannot stop a command between two writes.
  process.stderr.on('error', () => {});

  // Exit on a signal, so that exit handlers remove temporary files. If `interruptible` is listening too, the command
  // has writes to finish, and ends by itself.
  for (const [signal, code] of [
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ] as const) {
    process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(code));
  }

  await program.parseAsync().catch(async (error: unknown) => {
    process.exitCode = await reportFailure(error);
  });

  // Exit explicitly, since idle connections would keep the process alive. Flush first, or piped output is cut off.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit();
}
