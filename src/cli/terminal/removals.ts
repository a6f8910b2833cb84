/** The flags and the output that `remove` and `destroy-model` share. */
import type { Removal } from '../../api/fields.ts';
import { type RemovalPlan, removalManifests, removeAll } from '../cluster/removal.ts';
import type { Session } from '../cluster/session.ts';
import { printManifests } from './output.ts';
import type { Options } from './session.ts';
import { note, say } from './terminal.ts';

export interface RemovalOptions extends Options {
  destroyStorage?: boolean;
  releaseStorage?: boolean;
  force?: boolean;
  timeout?: string;
  /** False under `--no-wait`. */
  wait: boolean;
  detach?: boolean;
  dryRun?: boolean;
}

/** Turns Juju's flags into `spec.removal`. */
export function removalFrom({ destroyStorage, releaseStorage, force, timeout, wait }: RemovalOptions): Removal {
  if (!force && (timeout || !wait)) {
    const flag = timeout ? '--timeout' : '--no-wait';
    throw new Error(`${flag} limits how long force waits: add --force, or use --detach to return at once`);
  }
  if (timeout && !wait) throw new Error('--no-wait means --timeout 0s: keep one of the two');
  const storage = destroyStorage ? 'Destroy' : releaseStorage ? 'Release' : undefined;
  return { storage, force, timeout: wait ? timeout : '0s' };
}

/** Carries the removal out and prints a line for each object, or under `--dry-run` prints the manifests. */
export async function runRemoval(session: Session, plan: RemovalPlan, options: RemovalOptions): Promise<void> {
  if (options.dryRun) return printManifests(removalManifests(plan), options.output);
  await removeAll(session, plan, {
    detach: options.detach,
    onResult: ({ subject, gone, leftBehind }) => {
      say(`${subject} ${gone ? 'removed' : 'is being removed'}`);
      for (const line of leftBehind) note(line);
    },
  });
}
