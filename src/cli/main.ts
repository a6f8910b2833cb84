import { program } from './program.ts';

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

await program.parseAsync().catch(async (error: unknown) => {
  process.exitCode = (await import('./failure.ts')).reportFailure(error);
});

// Idle connections would keep the process alive, and exiting at once would cut off what a pipe has yet to take.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit();
