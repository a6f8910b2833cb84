import type { Removal } from '../../api/fields.ts';
import { UsageError } from './flags.ts';

export interface ForceOptions {
  force?: boolean;
  /** False under `--no-wait`. */
  wait?: boolean;
  timeout?: string;
}

/** Turns `--force`, `--no-wait` and `--timeout` into `spec.removal`. */
export function forcing({ force, wait, timeout }: ForceOptions): Removal {
  if (!force && wait === false) throw new UsageError('--no-wait without --force not valid');
  if (!force && timeout) throw new UsageError('--timeout can only be used with --force');
  return { force, timeout: wait === false ? '0s' : timeout };
}
