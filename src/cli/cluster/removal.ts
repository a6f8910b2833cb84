/** What `remove` and `destroy-model` share: Juju's flags as `spec.removal`, and following an object to its end. */
import type { Removal } from '../../api/fields.ts';
import { plural } from '../../api/text.ts';
import { ready, waiting } from '../../api/verdict.ts';
import type { Resource } from '../../kube/resources.ts';
import { difference, patched } from '../manifests/merge-patch.ts';
import { standingOf } from '../status/standing.ts';
import { printManifests } from '../terminal/output.ts';
import { say } from '../terminal/terminal.ts';
import { interruptible, until } from '../terminal/waiting.ts';
import { type Change, manifestOf, type Specified, subjectOf, write } from './change.ts';
import type { Options, Session } from './session.ts';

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

export function removalFrom({ destroyStorage, releaseStorage, force, timeout, wait }: RemovalOptions): Removal {
  if (!force && (timeout || !wait)) {
    const flag = timeout ? '--timeout' : '--no-wait';
    throw new Error(`${flag} limits how long force waits: add --force, or use --detach to return at once`);
  }
  if (timeout && !wait) throw new Error('--no-wait means --timeout 0s: keep one of the two');
  const storage = destroyStorage ? 'Destroy' : releaseStorage ? 'Release' : undefined;
  return { storage, force, timeout: wait ? timeout : '0s' };
}

export const decisionRequired = (subject: string, volumes: number): Error =>
  new Error(
    `${subject} has ${plural(volumes, 'volume')}: add --release-storage to keep the data, or --destroy-storage to delete it`,
  );

export interface Doomed extends Change<Specified> {
  before: Specified;
}

export function doomed(resource: Resource<Specified>, before: Specified, removal: Removal): Doomed {
  const isGiven = Object.values(removal).some((field) => field !== undefined);
  return { resource, before, after: isGiven ? { ...before, spec: patched(before.spec, { removal }) } : before };
}

/** `settings` only get their `spec.removal`; `targets` are deleted too. */
async function start(session: Session, targets: Doomed[], settings: Doomed[]): Promise<void> {
  const { kube } = session;
  const undo = new Set<Doomed>();
  try {
    for (const one of [...settings, ...targets]) {
      // The settings of a removal may change while it runs, which is how force is added to one that is stuck.
      const before = { ...one.before, metadata: { ...one.before.metadata, deletionTimestamp: undefined } };
      if ((await write(session, { ...one, before })) !== before) undo.add(one);
    }
    for (const one of targets) {
      await kube.remove(one.resource, one.before.metadata, { uid: one.before.metadata.uid });
      for (const done of [one, ...settings]) undo.delete(done);
    }
  } catch (error) {
    // A `Destroy` that is left behind would decide some later deletion.
    for (const { resource, before, after } of undo) {
      await kube.patch(resource, before.metadata, { spec: difference(after.spec, before.spec) }).catch(() => {});
    }
    throw error;
  }
}

async function follow({ kube }: Session, { resource, before }: Doomed, signal: AbortSignal, forced?: boolean) {
  const subject = subjectOf(resource, before);
  const look = async () => {
    const object = await kube.get(resource, before.metadata);
    if (!object || object.metadata.uid !== before.metadata.uid) return ready('Gone', '');
    const verdict = await standingOf(kube, object);
    // Force is about to pass over what has stalled, and a status may not know of it yet.
    const isStuck = verdict.kind === 'stalled' && (!forced || verdict.reason === 'StorageDecisionRequired');
    return isStuck ? verdict : waiting(verdict.reason, verdict.message);
  };
  const { kind, reason, message } = await until(subject, look, { signal });
  if (kind === 'ready') return say(`${subject} removed`);
  const fix = reason === 'StorageDecisionRequired' ? '--release-storage or --destroy-storage' : '--force';
  throw new Error(`the removal of ${subject} is stuck, and goes on if you run this again with ${fix}: ${message}`);
}

export async function removeAll(
  session: Session,
  options: RemovalOptions,
  targets: Doomed[],
  settings: Doomed[] = [],
): Promise<void> {
  if (options.dryRun) {
    const changed = [...settings.filter(({ before, after }) => before !== after), ...targets];
    return printManifests(
      changed.map(({ resource, after }) => manifestOf(resource, after)),
      options.output,
    );
  }
  await interruptible(async (signal) => {
    await start(session, targets, settings);
    for (const target of targets) {
      if (options.detach) say(`${subjectOf(target.resource, target.before)} is being removed`);
      else await follow(session, target, signal, options.force);
    }
  });
}
