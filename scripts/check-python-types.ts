// Checks the types of the agent's Python, as the oldest Python that it runs on has them.
import { join } from 'node:path';
import { exitStatus, main } from './process.ts';
import { pythonProgram } from './python.ts';
import { checkout } from './tools.ts';

await main(async () => {
  const ty = await pythonProgram('ty', '1.5.0');
  const flags = ['--error-on-warning', '--python-version', '3.8', '--python-platform', 'linux'];
  return exitStatus([ty, 'check', ...flags, 'hookline_warm'], { cwd: join(checkout, 'src/agent') });
});
