// The command was started by a Node that is too old. Hand over to the one that a checkout's set-up installed, if any.
import { spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir } from '../cache.ts';

const tools = join(cacheDir(), 'tools');
const installed = (existsSync(tools) ? readdirSync(tools) : []).find(
  (name) => name.startsWith('node-24.') && existsSync(join(tools, name, '.complete')),
);

if (installed) {
  const child = spawn(join(tools, installed, 'bin/node'), process.argv.slice(1), { stdio: 'inherit' });
  // A terminal sends Ctrl-C to both processes by itself.
  process.on('SIGINT', () => {}).on('SIGTERM', () => child.kill('SIGTERM'));
  child.on('exit', (status) => process.exit(status ?? 1));
} else {
  console.error(`cannot run on Node ${process.versions.node}: hookline needs Node 24 or later; put one first on PATH`);
  process.exitCode = 1;
}
