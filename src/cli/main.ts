import { program } from './program.ts';
import { runProgram } from './terminal/process.ts';

await runProgram(program, async (error) => (await import('./terminal/failure.ts')).reportFailure(error));
