import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { distDir } from '../scripts/cluster/environment.ts';
import { type Figure, median } from './figure.ts';

function milliseconds(...args: string[]): number {
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args);
  if (status !== 0) throw new Error(`cannot run node ${args.join(' ')}: ${stderr}`);
  return performance.now() - began;
}

export async function* measure(): AsyncGenerator<Figure> {
  const runs = Array.from({ length: 41 }, () => ({
    empty: milliseconds('--eval', ''),
    help: milliseconds(join(distDir, 'cli/hookline.mjs'), '--help'),
  }));
  const floor = { what: 'an empty Node process', value: median(runs.map(({ empty }) => empty)) };
  yield { measure: 'hookline --help', value: median(runs.map(({ help }) => help)), unit: 'ms', floor, target: 2 };
}
