import { runProgram } from '../terminal/process.ts';
import { program } from './program.ts';

await runProgram(program, async (error) => (await import('./failure.ts')).reportFailure(error));
