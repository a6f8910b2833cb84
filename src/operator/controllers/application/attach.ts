/** Carries out the volume planner's moves, so that each unit runs on the volume that has its data. */
import type { Claim, Volume } from '../../../api/kubernetes.ts';
import { unitName } from '../../../api/names.ts';
import { allOf, Refusal, unlessRefused, type Verdict } from '../../../api/verdict.ts';
import { claims, pods, volumes } from '../../../kube/resources.ts';
import { together } from '../../../kube/together.ts';
import { type ApplicationKey, type ApplicationLedger, applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { claimFor } from '../../../workload/objects/children.ts';
import { claimLabels, claimName, isLabelledFor } from '../../../workload/objects/names.ts';
import { formerOwnersAfterImport, importObstacle } from '../../../workload/volumes/import.ts';
import {
  isFromTemplate,
  isReleased,
  isReservedFor,
  ledgerOfVolume,
  type Slot,
  slotOfVolume,
  volumeOwnership,
} from '../../../workload/volumes/ownership.ts';
import { listedFor, planVolume, type VolumeMove } from '../../../workload/volumes/plan.ts';
import {
  recordOf,
  recordsOf,
  slotsInUse,
  withFirstRecords,
  withoutRecords,
  withReplacement,
} from '../../../workload/volumes/records.ts';
import type { Operator } from '../../context.ts';
import { podOf } from '../../state/unit-context.ts';
import { refusable } from './child.ts';
import { inherit } from './import.ts';
import type { Target } from './target.ts';
import { claimsOf, retain } from './volumes.ts';

/** How often a unit that waits for a claim or a volume checks again. Those without our labels are not watched. */
const lookAgainMs = 5000;

/** For this long, a claim that a StatefulSet made in place of a deleted one is taken to be blank. */
const blankMs = 60_000;

interface Planned extends Slot {
  claim: Claim | undefined;
  move: VolumeMove;
}

const namesFor = (app: ApplicationLedger, slot: Slot): string[] =>
  [...new Set([recordOf(app, slot)?.name, listedFor(app, slot)])].filter((name) => name !== undefined);

/**
 * Plans one slot from the caches. If that calls for any action, it plans again from the API server, as a cache may be
 * stale.
 */
async function plan(op: Operator, app: ApplicationLedger, slot: Slot): Promise<Planned> {
  const allowed = op.cluster.models.get({ name: app.model })?.spec.allowVolumesFrom ?? [];
  const planWith = (found: (Volume | undefined)[], claim: Claim | undefined): Planned => {
    const move = planVolume({
      ...slot,
      app,
      claim,
      volumes: found.filter((volume) => volume !== undefined),
      importObstacle: (volume) => importObstacle(op.ledgers, app, allowed, volume),
    });
    return { ...slot, claim, move };
  };
  const names = namesFor(app, slot);
  const ref = { namespace: app.model, name: claimName(app, slot.store, slot.unit) };
  const cached = planWith(
    names.map((name) => op.cluster.volumes.get({ name })),
    op.cluster.claims.get(ref),
  );
  if (cached.move.kind === 'keep' && (cached.claim || names.length === 0)) return cached;
  // Read the volumes before the claim. If a volume names a claim that is then absent, the claim really was deleted.
  const live = await Promise.all(names.map((name) => op.kube.get(volumes, { name })));
  return planWith(live, await op.kube.get(claims, ref));
}

/** Throws a Refusal unless these new units can have the volumes that the spec lists for them. */
export async function checkImports(op: Operator, app: ApplicationLedger, units: number[]): Promise<void> {
  const listed = slotsInUse(app, units).filter((slot) => listedFor(app, slot));
  for (const slot of listed) {
    const { move } = await plan(op, app, slot);
    if (move.kind !== 'hold') continue;
    const { reason, message, kind } = move.verdict;
    throw new Refusal(reason, message, kind === 'stalled' ? kind : 'waiting', op.now() + lookAgainMs);
  }
}

/**
 * Reserves a volume for the slot's claim. It is one patch with a resourceVersion, so the volume is never free for
 * another claim to bind, and two importers cannot both win.
 */
async function reserve(
  op: Operator,
  { object }: Target,
  app: ApplicationLedger,
  planned: Planned,
  volume: Volume,
): Promise<void> {
  const { store, unit, claim } = planned;
  const { name, resourceVersion } = volume.metadata;
  if (ledgerOfVolume(volume) === applicationKey(app) && isReservedFor(app, planned, claim, volume)) return;
  await inherit(op, applicationKey(app), unit, volume);
  const claimRef = { apiVersion: 'v1', kind: claims.kind, namespace: app.model, name: claimName(app, store, unit) };
  const ownership = volumeOwnership(app, planned);
  if (ledgerOfVolume(volume) !== applicationKey(app))
    Object.assign(ownership.annotations, formerOwnersAfterImport(op.ledgers, volume));
  await refusable(op, `reserve volume ${name}`, () =>
    op.kube.patch(volumes, volume.metadata, {
      metadata: { ...ownership, resourceVersion },
      spec: { claimRef: { ...claimRef, uid: null, resourceVersion: null }, persistentVolumeReclaimPolicy: 'Retain' },
    }),
  );
  const message = `volume ${name} goes to store ${store} of ${unitName(app.name, unit)}`;
  if (!object) return;
  op.events.record(object, 'Normal', 'VolumeBound', message);
  const former = ledgerOfVolume(volume);
  if (former && !op.ledgers.application(former))
    op.events.record(
      object,
      'Warning',
      'ImportedWithoutSecrets',
      `volume ${name} came with no secrets: ledger application.${former} is not here`,
    );
}

async function bind(op: Operator, app: ApplicationLedger, { claim, ...slot }: Planned, volume: Volume): Promise<void> {
  const wanted = claimFor(app, slot, volume);
  if (claim?.spec?.volumeName && isLabelledFor(app, claim)) return;
  const metadata = { labels: wanted.metadata.labels, resourceVersion: claim?.metadata.resourceVersion };
  await refusable(op, `claim volume ${volume.metadata.name}`, () =>
    claim
      ? op.kube.patch(claims, claim.metadata, { metadata, spec: { volumeName: volume.metadata.name } })
      : op.kube.create(claims, wanted),
  );
}

/**
 * Retains and sets aside the volume of an unexpected claim, because a person may have put data on it. A claim that the
 * StatefulSet has only just made is taken to be blank.
 */
async function retainUnlessBlank(op: Operator, app: ApplicationLedger, { claim, ...slot }: Planned): Promise<void> {
  // Skip a volume with the recorded one's name: with our annotations it would pass for the recorded one.
  if (!claim || claim.spec?.volumeName === recordOf(app, slot)?.name) return;
  const age = op.now() - Date.parse(claim.metadata.creationTimestamp ?? '');
  if (!isFromTemplate(claim) || age > blankMs) await retain(op, app, claim, slot, true);
}

async function discard(op: Operator, app: ApplicationLedger, planned: Planned): Promise<void> {
  const { claim, unit } = planned;
  if (claim && !claim.metadata.deletionTimestamp) {
    await retainUnlessBlank(op, app, planned);
    await op.kube.remove(claims, claim.metadata, { uid: claim.metadata.uid });
  }
  const { metadata } = podOf(op, app, unit) ?? {};
  const hasRunHooks = op.ledgers.unit(applicationKey(app), unit)?.told.pod === metadata?.uid;
  if (metadata && !metadata.deletionTimestamp && !hasRunHooks)
    await op.kube.remove(pods, metadata, { uid: metadata.uid });
}

/**
 * Retains the claim's volume, and labels the claim. One that a person made lacks our labels, and would not be watched.
 */
async function keep(op: Operator, app: ApplicationLedger, slot: Slot, claim: Claim): Promise<void> {
  await retain(op, app, claim, slot, false);
  if (isLabelledFor(app, claim)) return;
  await op.kube.patch(claims, claim.metadata, { metadata: { labels: claimLabels(app, slot.store) } });
}

/**
 * Records the claim's volume as the slot's new one. The unit's ledger is written first, to queue `storage-attached`,
 * because the record is what lets hooks run again.
 */
async function adopt(op: Operator, app: ApplicationLedger, slot: Slot, claim: Claim): Promise<void> {
  const { store, unit: number } = slot;
  const key = applicationKey(app);
  await keep(op, app, slot, claim);
  const volume = op.cluster.volumes.get({ name: claim.spec?.volumeName ?? '' });
  if (!volume || ledgerOfVolume(volume) !== key) return;
  await op.ledgerStore.update(key, async (before, tx) => {
    const unit = op.ledgers.unit(key, number);
    if (unit?.told.stores.includes(store) && !unit.told.replacedStores?.includes(store)) {
      const replacedStores = [...(unit.told.replacedStores ?? []), store];
      await tx.write(unit, { ...unit, told: { ...unit.told, replacedStores } });
    }
    return withReplacement(before, slot, volume);
  });
}

async function attach(op: Operator, target: Target, app: ApplicationLedger, slot: Slot): Promise<Verdict | undefined> {
  const planned = await plan(op, app, slot);
  const { move, claim } = planned;
  if (move.kind === 'hold') {
    await retainUnlessBlank(op, app, planned);
    return { ...move.verdict, recheckAt: op.now() + lookAgainMs };
  }
  if ('volume' in move && move.volume) await reserve(op, target, app, planned, move.volume);
  if (move.kind === 'bind') await bind(op, app, planned, move.volume);
  else if (move.kind === 'discard') await discard(op, app, planned);
  else if (claim) await (move.kind === 'adopt' ? adopt : keep)(op, app, slot, claim);
  return undefined;
}

/** Labels a revived application's released volumes as its own again, so that no other application can import them. */
function takeBack(op: Operator, app: ApplicationLedger): Promise<void> {
  const released = app.removal ? [] : op.cluster.volumes.by('ledger', applicationKey(app)).filter(isReleased);
  const writes = released.map((volume) => {
    const { resourceVersion } = volume.metadata;
    return op.kube.patch(volumes, volume.metadata, {
      metadata: { ...volumeOwnership(app, slotOfVolume(volume)), resourceVersion },
    });
  });
  return together(writes);
}

/** Records the volumes that are new, and forgets the detached ones that a person has had destroyed. */
export async function updateRecords(op: Operator, key: ApplicationKey): Promise<ApplicationLedger> {
  return op.ledgerStore.update(key, (app) => {
    const inUse = slotsInUse(app);
    const destroyed = recordsOf(app).filter(
      ({ name, store, unit }) =>
        op.destroyedVolumes.has(name) && !inUse.some((slot) => slot.store === store && slot.unit === unit),
    );
    return withFirstRecords(withoutRecords(app, destroyed), op.cluster.volumes.by('ledger', key), claimsOf(op, app));
  });
}

/**
 * Brings each slot's claim and volume in line with the ledger. Returns what keeps a unit from its data, if anything.
 */
export async function attachVolumes(
  op: Operator,
  target: Target,
  app: ApplicationLedger,
): Promise<Verdict | undefined> {
  await takeBack(op, app);
  const slots = slotsInUse(app);
  const inUse = new Set(slots.map(({ store, unit }) => claimName(app, store, unit)));
  const detached = claimsOf(op, app).filter(({ metadata }) => !inUse.has(metadata.name));
  const steps = [
    ...slots.map((slot) => unlessRefused(() => attach(op, target, app, slot))),
    ...detached.map((claim) => unlessRefused(() => retain(op, app, claim))),
  ];
  await together(steps);
  await updateRecords(op, applicationKey(app));
  return allOf(await Promise.all(steps));
}
