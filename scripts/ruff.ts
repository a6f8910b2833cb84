// ruff.ts [--write]: lints the project's Python, and checks or fixes its format.
import { exitStatus, main } from './process.ts';
import { pythonProgram } from './python.ts';
import { checkout } from './tools.ts';

const folders = ['bench/python-charm', 'src/agent/hookline_warm', 'test/jubilant'];

await main(async () => {
  const ruff = await pythonProgram('ruff', '0.17.5');
  const write = process.argv.includes('--write');
  const options = { cwd: checkout };
  const statuses = [
    exitStatus([ruff, 'check', '--quiet', '--no-cache', ...(write ? ['--fix'] : []), ...folders], options),
    exitStatus([ruff, 'format', '--quiet', '--no-cache', ...(write ? [] : ['--diff']), ...folders], options),
  ];
  return Math.max(...statuses);
});
