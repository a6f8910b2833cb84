import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { output, run } from './process.ts';

export const checkout: string = join(import.meta.dirname, '..');

const installer = join(checkout, 'scripts/tools.sh');

type Tool = 'node' | 'clients' | 'servers' | 'runtime' | 'registry' | 'kind' | 'buildah' | 'pebble';

/** The folder of a tool's programs, installed first if need be. */
export function toolBin(tool: Tool): string {
  return join(output([installer, tool]), 'bin');
}

export function installSystemPackages(...packages: string[]): void {
  run([installer, 'system', ...packages]);
}

/** The pinned Pebble if Go can build it, else the one on PATH, else none. */
export function findPebble(): string | undefined {
  try {
    return join(toolBin('pebble'), 'pebble');
  } catch {
    return spawnSync('sh', ['-c', 'command -v pebble'], { encoding: 'utf8' }).stdout.trim() || undefined;
  }
}

export const noPebble = 'cannot run without Pebble: install Go, or put a static pebble on PATH';
