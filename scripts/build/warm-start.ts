import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { checkout } from '../tools.ts';

/** The agent's Python package as one file, the same bytes at every build. */
export function packWarmStart(): Uint8Array {
  const folder = join(checkout, 'src/agent/hookline_warm');
  const sources = readdirSync(folder).filter((name) => name.endsWith('.py'));
  const files = sources.sort().map((name) => [`hookline_warm/${name}`, readFileSync(join(folder, name))]);
  return zipSync(Object.fromEntries(files), { mtime: '2000-01-01T12:00:00' });
}
