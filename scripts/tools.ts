import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { output, run } from './process.ts';

export const checkout: string = join(import.meta.dirname, '..');

const installer = join(checkout, 'scripts/tools.sh');

export const architectures = ['amd64', 'arm64'] as const;
export type Architecture = (typeof architectures)[number];
export const ownArchitecture: Architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';

type Tool = 'node' | 'clients' | 'servers' | 'runtime' | 'registry' | 'kind' | 'buildah' | 'pebble' | 'argocd';
type ReleaseTool = 'oras' | 'syft' | 'qemu';
type TestTool = 'prometheus' | 'age' | 'seaweedfs';

/** The folder of a tool's programs, installed first if need be. */
export function toolBin(tool: Tool | ReleaseTool | TestTool, architecture: Architecture = ownArchitecture): string {
  return join(output([installer, tool, architecture]), 'bin');
}

/** What this checkout's cluster runs. */
export const kubernetesVersion = (): string => output([installer, 'kubernetes-version']);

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
