// ruff.ts [--write]: lints the Python of the jubilant suite, and checks or fixes its format.
import { join } from 'node:path';
import { exitStatus, main } from './process.ts';
import { pythonPackages } from './python.ts';
import { checkout } from './tools.ts';

await main(async () => {
  const ruff = join(await pythonPackages('ruff', ['ruff==0.17.5']), 'bin/ruff');
  const write = process.argv.includes('--write');
  const options = { cwd: join(checkout, 'test/jubilant') };
  const statuses = [
    exitStatus([ruff, 'check', '--quiet', '--no-cache', ...(write ? ['--fix'] : [])], options),
    exitStatus([ruff, 'format', '--quiet', '--no-cache', ...(write ? [] : ['--diff'])], options),
  ];
  return Math.max(...statuses);
});
