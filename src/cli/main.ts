import { program } from './program.ts';

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
// Nor is losing the progress lines a reason to stop between two writes.
process.stderr.on('error', () => {});

// Exiting lets temporary files be removed. A command that has writes to finish listens too, and then ends by itself.
for (const [signal, code] of [
  ['SIGINT', 130],
  ['SIGTERM', 143],
] as const) {
  process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(code));
}

await program.parseAsync().catch(async (error: unknown) => {
  process.exitCode = (await import('./terminal/failure.ts')).reportFailure(error);
});

// Idle connections would keep the process alive, and exiting at once would cut off what a pipe has yet to take.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();
