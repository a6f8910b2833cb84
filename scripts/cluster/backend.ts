import { join } from 'node:path';
import type { Command } from '../process.ts';
import { checkout } from '../tools.ts';

/** What this checkout knows of its cluster. */
export const clusterDir: string = join(checkout, '.cluster');
export const kubeconfig: string = join(clusterDir, 'kubeconfig');

/** A way to have a one-node cluster on this machine. */
export interface Backend {
  /** Whether this checkout has made such a cluster, alive or not. */
  exists(): boolean;
  isRunning(): boolean;
  /** Returns when the node is ready and the kubeconfig is written. */
  start(): void;
  /** Removes the cluster and its data, or whatever is left of them. */
  remove(): Promise<void>;
  /** Runs containerd's client on the node, with a file as its input, and gives what it printed. */
  ctr(args: string[], inputFile?: string): string;
  /** Wraps a command so that it runs in the node's network namespace. */
  inNetwork(command: Command, env: NodeJS.ProcessEnv): Command;
  /** Sends SIGKILL to the API server, which then starts again by itself. */
  killApiServer(): void;
  auditLog(): string | undefined;
}
