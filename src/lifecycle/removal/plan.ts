/**
 * The removal planner: from what is left of an application, what to do next. Without force each step waits as long
 * as it takes; with force each waits for the timeout at most, and none is taken twice. Only the decision `Destroy` ever
 * yields a write that destroys a volume.
 */
import type { StorageDecision } from '../../api/fields.ts';
import { plural, someOf } from '../../api/text.ts';
import { type RemovalProgress, type RemovalStep, removalSteps } from '../ledger/ledger.ts';
import { deadline, notingForce, type RemovalPolicy, startDying } from './policy.ts';

export interface Remains {
  /** Dying units that have hooks left to run. */
  units: string[];
  /** Its charm may have created webhook configurations. */
  webhooks?: boolean;
  statefulSet: boolean;
  pods: { name: string; terminating: boolean }[];
  /** `volume` is the one that it is bound to. */
  claims: { name: string; terminating: boolean; volume?: string }[];
  /**
   * The volumes that are annotated as this application's. `retained` means that the reclaim policy is Retain, and
   * `foreign` that a person has taken the volume from its claim.
   */
  volumes: { name: string; retained: boolean; foreign?: boolean }[];
  objects: string[];
}

export type RemovalWrite =
  | { kind: 'abandon-units' }
  | { kind: 'delete-webhooks' | 'delete-statefulset' }
  | { kind: 'delete-pod'; name: string; atOnce: boolean }
  /** `retain` names a volume to set to Retain first, or deleting the claim would delete the data. */
  | { kind: 'delete-claim'; name: string; retain?: string }
  /** `leave-volume` only labels the volume as released, whatever the storage decision is. */
  | { kind: 'destroy-volume' | 'release-volume' | 'leave-volume'; name: string }
  | { kind: 'delete-objects' };

export type RemovalMove =
  | { kind: 'undecided'; volumes: number }
  /** Store this, and plan again. */
  | { kind: 'store'; progress: RemovalProgress }
  | { kind: 'wait'; writes: RemovalWrite[]; left: string; until?: number }
  /** The step is over: try the writes once, and go on to `next`, or finish. `abandoned` is what force leaves behind. */
  | { kind: 'advance'; writes: RemovalWrite[]; abandoned?: string; next?: RemovalProgress };

export interface RemovalInputs {
  progress: RemovalProgress | undefined;
  policy: RemovalPolicy;
  namespaceTerminating: boolean;
  /** Its Application is gone, as somebody took the finalizer off. */
  orphaned?: boolean;
  /** Its ledger was lost, so nobody can tell what is on its volumes. */
  writtenOff?: boolean;
  remains: Remains;
  now: number;
}

export function countVolumes({ claims, volumes }: Pick<Remains, 'claims' | 'volumes'>): number {
  return new Set([...claims.map(({ name, volume }) => volume ?? `claim ${name}`), ...volumes.map(({ name }) => name)])
    .size;
}

interface Work {
  noun: string;
  left: string[];
  writes: RemovalWrite[];
}

function workFor(step: RemovalStep, remains: Remains, storage: StorageDecision | undefined, impatient: boolean): Work {
  const names = (things: { name: string }[]) => things.map(({ name }) => name);
  switch (step) {
    case 'units':
      return { noun: 'unit', left: remains.units, writes: impatient ? [{ kind: 'abandon-units' }] : [] };
    case 'pods': {
      const pods = remains.pods.filter(({ terminating }) => impatient || !terminating);
      const writes = pods.map(({ name }): RemovalWrite => ({ kind: 'delete-pod', name, atOnce: impatient }));
      if (!remains.statefulSet) return { noun: 'pod', left: names(remains.pods), writes };
      return {
        noun: 'pod',
        left: [...names(remains.pods), 'their StatefulSet'],
        writes: [
          ...(remains.webhooks ? [{ kind: 'delete-webhooks' } as const] : []),
          { kind: 'delete-statefulset' },
          ...writes,
        ],
      };
    }
    case 'claims': {
      // A volume need not be set to Retain if it is already, or if it is ours and is to be destroyed anyway.
      const isSettled = (volume?: string) =>
        remains.volumes.some(({ name, retained }) => name === volume && (retained || storage === 'Destroy'));
      const writes = remains.claims
        .map(({ name, volume, terminating }) => ({
          name,
          terminating,
          retain: isSettled(volume) ? undefined : volume,
        }))
        .filter(({ terminating, retain }) => !terminating || retain)
        .map(({ name, retain }): RemovalWrite => ({ kind: 'delete-claim', name, retain }));
      return { noun: 'claim', left: names(remains.claims), writes };
    }
    case 'volumes': {
      const writes = remains.volumes.flatMap(({ name, retained, foreign }): RemovalWrite[] => {
        if (foreign) return [{ kind: 'leave-volume', name }];
        if (storage !== 'Destroy') return [{ kind: 'release-volume', name }];
        return retained ? [{ kind: 'destroy-volume', name }] : [];
      });
      return { noun: 'volume', left: names(remains.volumes), writes };
    }
    case 'objects':
      return { noun: 'object', left: remains.objects, writes: [{ kind: 'delete-objects' }] };
  }
}

const storageSteps = ['claims', 'volumes'] as const;

/**
 * The storage decision. Only the current specs can say Destroy, so a decision that is taken back is undecided again. If
 * nobody can be asked any more, the volumes are released.
 */
function decisionOf(inputs: RemovalInputs): StorageDecision | undefined {
  const { progress, policy, namespaceTerminating, orphaned, writtenOff } = inputs;
  if (writtenOff || (orphaned && progress?.storage === 'Release')) return 'Release';
  return policy.storage ?? (namespaceTerminating || (orphaned && progress) ? 'Release' : undefined);
}

export function planRemoval(inputs: RemovalInputs): RemovalMove {
  const { progress, policy, namespaceTerminating, remains, now } = inputs;
  const storage = decisionOf(inputs);
  const volumes = countVolumes(remains);
  if (!storage && volumes > 0 && !progress?.storage) return { kind: 'undecided', volumes };
  if (!progress)
    return { kind: 'store', progress: { ...startDying(policy, now), step: 'units', stepSince: now, storage } };
  const noted = notingForce(progress, policy, now);
  if (noted !== progress || storage !== progress.storage) return { kind: 'store', progress: { ...noted, storage } };

  const { step } = progress;
  // Look for leftovers of earlier steps, because a StatefulSet can create a claim just before it is deleted.
  const overlooked = storageSteps
    .filter((earlier) => removalSteps.indexOf(earlier) < removalSteps.indexOf(step))
    .map((earlier) => ({ step: earlier, ...workFor(earlier, remains, storage, false) }))
    .filter(({ left }) => left.length > 0);
  if (overlooked[0] && !policy.force)
    return { kind: 'store', progress: { ...progress, step: overlooked[0].step, stepSince: now } };

  const until = deadline({ since: progress.stepSince, forcedAt: progress.forcedAt }, policy);
  // Force that has already waited its timeout for hooks does not wait again for a grace period.
  const hasWaited = step === 'pods' && now >= (deadline(progress, policy) ?? Infinity);
  const impatient = now >= (until ?? Infinity) || hasWaited || (step === 'units' && namespaceTerminating);
  const { noun, left, ...work } = workFor(step, remains, storage, impatient);
  const writes = [...overlooked.flatMap((earlier) => earlier.writes), ...(left.length > 0 ? work.writes : [])];
  const description = `${plural(left.length, noun)} (${someOf(left)})`;
  if (left.length > 0 && !impatient) {
    return { kind: 'wait', writes, left: description, until: step === 'pods' ? deadline(progress, policy) : until };
  }
  const following = removalSteps[removalSteps.indexOf(step) + 1];
  return {
    kind: 'advance',
    writes,
    abandoned: left.length > 0 ? description : undefined,
    next: following && { ...progress, step: following, stepSince: now },
  };
}
