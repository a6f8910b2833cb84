/** The flags and the output that the commands which write a spec share. */
import { syncerOf } from '../../api/gitops.ts';
import { hasTrait } from '../../api/reasons.ts';
import { withAge } from '../../views/standing.ts';
import { type Applied, type Change, dryRunManifest, type Specified, waitUntilSettled } from '../cluster/change.ts';
import type { Session } from '../cluster/session.ts';
import { printData, printManifests } from './output.ts';
import type { Options } from './session.ts';
import { note, say } from './terminal.ts';

export interface WriteOptions extends Options {
  dryRun?: boolean;
  wait?: boolean;
  timeout?: string;
}

/** `first` are the objects that must be applied before the changed one. */
export function printDryRun(change: Change<Specified>, { output }: Options, first: object[] = []): void {
  printManifests([...first, dryRunManifest(change)], output);
}

/** Says what was written, then waits for it under `--wait`, then prints the object under `-o`. */
export async function reportChange<T extends Specified>(
  session: Session,
  applied: Applied<T>,
  { output, wait, timeout }: WriteOptions,
): Promise<void> {
  const { subject, effect, verdict, resource, object } = applied;
  const tell = output ? note : say;
  tell(`${subject} ${effect}`);
  const syncer = effect === 'configured' && syncerOf(object.metadata);
  if (syncer) note(`${subject} is synced by ${syncer}, which puts back only the fields that Git sets: commit this too`);
  if (wait) {
    const last = await waitUntilSettled(session, applied, { timeout });
    if (last.kind === 'stalled') throw new Error(`${subject} is stalled: ${withAge(last, Date.now())}`);
    tell(`${subject} is ready: ${last.message}`);
  } else if (hasTrait(verdict, 'noteworthy')) {
    note(`${subject}: ${verdict.message}`);
  }
  if (output) printData(await session.kube.get(resource, object.metadata), output);
}
