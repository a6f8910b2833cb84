import { join } from 'node:path';
import type { Command } from '../process.ts';
import { checkout } from '../tools.ts';

/** The folder is deleted with its cluster, so a name must never lead anywhere else. */
function folderFor(name: string | undefined): string {
  if (!name) return '.cluster';
  if (/^[a-z0-9-]+$/.test(name)) return `.cluster-${name}`;
  throw new Error(`cannot use HOOKLINE_CLUSTER_NAME "${name}": it may hold only a-z, 0-9 and hyphens`);
}

/** What this checkout knows of its cluster. `HOOKLINE_CLUSTER_NAME` picks another, which can run beside the usual one. */
export const clusterDir: string = join(checkout, folderFor(process.env.HOOKLINE_CLUSTER_NAME));
export const kubeconfig: string = join(clusterDir, 'kubeconfig');

/** Runs containerd's client on one node, with a file as its input, and gives what it printed. */
export type Ctr = (args: string[], inputFile?: string) => string;

/** A way to have a cluster on this machine. */
export interface Backend {
  /** Whether this checkout has made such a cluster, alive or not. */
  exists(): boolean;
  isRunning(): boolean;
  /** Returns when the first node is ready and the kubeconfig is written. */
  start(): void;
  /** Removes the cluster and its data, or whatever is left of them. */
  remove(): Promise<void>;
  /** Adds nodes until at least this many are on and ready. */
  growTo(nodes: number): Promise<void>;
  /** One for each node that is on. */
  ctrs(): Ctr[];
  /** Wraps a command so that it runs in the first node's network namespace. */
  inNetwork(command: Command, env: NodeJS.ProcessEnv): Command;
  /** Sends SIGKILL to the API server, which then starts again by itself. */
  killApiServer(): void;
  auditLog(): string | undefined;
}
