/** Writes `spec.removal`, deletes objects, and waits until they are gone. */
import type { Application } from '../../api/application.ts';
import type { Removal } from '../../api/fields.ts';
import { plural } from '../../api/text.ts';
import { ready, waiting } from '../../api/verdict.ts';
import type { Resource } from '../../kube/resources.ts';
import { difference, patched } from '../manifests/merge-patch.ts';
import type { Manifest } from '../manifests/schemas.ts';
import { type Change, manifestOf, type Specified, subjectOf, write } from './change.ts';
import { leftByApplication, leftByModel } from './leftovers.ts';
import { Obstacle } from './obstacles.ts';
import { standingOf } from './outage.ts';
import type { Session } from './session.ts';
import { until } from './waiting.ts';

/** A change to the `spec.removal` of an object that exists. */
export interface RemovalChange extends Change<Specified> {
  before: Specified;
}

export interface RemovalPlan {
  /** The objects to delete. */
  targets: RemovalChange[];
  /** The objects that the operator deletes along with them. Only their `spec.removal` is written. */
  dependents: RemovalChange[];
  force?: boolean;
}

export interface RemovalResult {
  subject: string;
  /** False if the removal was only started. */
  gone: boolean;
  /** Sentences that name what stays, and why. */
  leftBehind: string[];
}

export interface RemoveOptions {
  /** Return once the objects are marked for deletion. */
  detach?: boolean;
  /** Gets each result as soon as it is known, since a later object's removal may be slow or stuck. */
  onResult?(result: RemovalResult): void;
}

export const decisionRequired = (subject: string, volumes: number): Error =>
  new Obstacle('storageUndecided', `${subject} has ${plural(volumes, 'volume')}`, { subject });

export function withRemoval(resource: Resource<Specified>, before: Specified, removal: Removal): RemovalChange {
  const isGiven = Object.values(removal).some((field) => field !== undefined);
  return { resource, before, after: isGiven ? { ...before, spec: patched(before.spec, { removal }) } : before };
}

async function start(session: Session, { targets, dependents }: RemovalPlan): Promise<void> {
  const { kube } = session;
  const undo = new Set<RemovalChange>();
  try {
    for (const one of [...dependents, ...targets]) {
      // `write` refuses an object that is being deleted, but here that is how force is added to a stuck removal.
      const before = { ...one.before, metadata: { ...one.before.metadata, deletionTimestamp: undefined } };
      if ((await write(session, { ...one, before })) !== before) undo.add(one);
    }
    for (const one of targets) {
      await kube.remove(one.resource, one.before.metadata, { uid: one.before.metadata.uid });
      for (const done of [one, ...dependents]) undo.delete(done);
    }
  } catch (error) {
    // Undo the settings: a leftover `Destroy` would make some later deletion destroy the volumes.
    for (const { resource, before, after } of undo) {
      await kube.patch(resource, before.metadata, { spec: difference(after.spec, before.spec) }).catch(() => {});
    }
    throw error;
  }
}

async function waitUntilGone(
  session: Session,
  { resource, before }: RemovalChange,
  signal: AbortSignal,
  forced?: boolean,
) {
  const subject = subjectOf(resource, before);
  const look = async () => {
    const object = await session.kube.get(resource, before.metadata);
    if (!object || object.metadata.uid !== before.metadata.uid) return ready('Gone', '');
    const verdict = await standingOf(session, object);
    // Under force, a Stalled status may be from before force was set. Force never decides about storage.
    const isStuck = verdict.kind === 'stalled' && (!forced || verdict.reason === 'StorageDecisionRequired');
    return isStuck ? verdict : waiting(verdict.reason, verdict.message);
  };
  const { kind, reason, message } = await until(session, subject, look, { signal });
  if (kind === 'ready') return;
  const fix = reason === 'StorageDecisionRequired' ? '--release-storage or --destroy-storage' : '--force';
  throw new Error(`the removal of ${subject} is stuck, and goes on if you run this again with ${fix}: ${message}`);
}

async function leftBy(session: Session, { resource, before }: RemovalChange, plan: RemovalPlan): Promise<string[]> {
  if (resource.kind === 'Application') return leftByApplication(session, before as Application);
  if (resource.kind !== 'Model') return [];
  const apps = plan.dependents.filter((one) => one.resource.kind === 'Application').map((one) => one.before);
  return leftByModel(session, before.metadata.name, apps as Application[]);
}

export function removalManifests({ targets, dependents }: RemovalPlan): Manifest[] {
  const changed = [...dependents.filter(({ before, after }) => before !== after), ...targets];
  return changed.map(({ resource, after }) => manifestOf(resource, after));
}

/** Throws if a removal is stuck. The operator still goes on with it. */
export function removeAll(session: Session, plan: RemovalPlan, options: RemoveOptions = {}): Promise<RemovalResult[]> {
  return session.interruptible(async (signal) => {
    await start(session, plan);
    const results: RemovalResult[] = [];
    for (const target of plan.targets) {
      if (!options.detach) await waitUntilGone(session, target, signal, plan.force);
      const leftBehind = options.detach ? [] : await leftBy(session, target, plan);
      const result = { subject: subjectOf(target.resource, target.before), gone: !options.detach, leftBehind };
      options.onResult?.(result);
      results.push(result);
    }
    return results;
  });
}
