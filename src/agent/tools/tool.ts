import type { HookContext } from './context.ts';
import type { Arguments, Flags } from './flags.ts';

/** One run of a tool's executable. */
export interface Invocation {
  name: string;
  args: string[];
  cwd: string;
  readStdin(): Promise<Buffer>;
}

export interface ToolOutput {
  code: number;
  stdout?: string;
  stderr?: string;
}

export interface Tool {
  /** The positional arguments, for `--help`. */
  usage: string;
  flags?: Flags;
  /** The default format of a tool that takes `--format` and `--output`. Without it, `run` gives text or nothing. */
  prints?: 'smart' | 'yaml';
  run(args: Arguments, context: HookContext, call: Invocation): unknown;
}

export type Tools = Record<string, Tool>;

/** Some tools that print nothing still accept this. */
export const ignoredFormatFlag: Flags = { format: 'string' };

export function checkSize(what: string, bytes: number, limit: number): void {
  if (bytes > limit) throw new Error(`${what} would take ${bytes} bytes, over the limit of ${limit}`);
}
