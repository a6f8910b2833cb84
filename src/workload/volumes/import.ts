/** Whether an application may take a volume that is not its own. */
import { sameJson } from '../../api/digest.ts';
import type { Volume } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import { stalled, type Verdict, waiting } from '../../api/verdict.ts';
import { type ApplicationLedger, type ModelLedger, splitKey } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { isListed, pinsFor } from '../../lifecycle/relations/consent.ts';
import { formerOwnersOf, ledgerOfVolume, ownerId } from './ownership.ts';

export interface Origin {
  name: string;
  /** The model's UUID. Absent if neither a ledger nor an annotation records it. */
  uuid?: string;
  /** An administrator labelled the volume for a model that never had it, so any model of that name is meant. */
  isOffered: boolean;
}

/** The model that a released volume comes from. */
export function originOf(ledgers: Ledgers, volume: Volume): Origin | undefined {
  const name = volume.metadata.labels?.[labels.releasedFrom];
  const key = ledgerOfVolume(volume) ?? '';
  if (name === undefined) return undefined;
  if (splitKey(key).model !== name) return { name, isOffered: true };
  const uuid = ledgers.application(key)?.modelUuid ?? volume.metadata.annotations?.[annotations.releasedFromUuid];
  return { name, uuid, isOffered: false };
}

/**
 * The annotation that adds an imported volume's last owner to its former owners, so that a recreated owner can find it.
 */
export function formerOwnersAfterImport(ledgers: Ledgers, volume: Volume): Record<string, string> {
  const modelUuid = originOf(ledgers, volume)?.uuid;
  if (!modelUuid) return {};
  const last = ownerId({ modelUuid, name: splitKey(ledgerOfVolume(volume) ?? '').name });
  return { [annotations.formerOwners]: [...new Set([...formerOwnersOf(volume), last])].join(',') };
}

/** Notes which models each name in `allowVolumesFrom` stands for: all that have had that name until now. */
export function withVolumeSources(
  ledgers: Ledgers,
  ledger: ModelLedger,
  allowed: string[],
  releasedFrom: (model: string) => Volume[],
): ModelLedger {
  const uuidsOf = (name: string) => {
    const all = [
      ledgers.model(name)?.uuid,
      ...ledgers.applicationsIn(name).map((app) => app.modelUuid),
      ...releasedFrom(name).map((volume) => originOf(ledgers, volume)?.uuid),
    ];
    return [...new Set(all)].filter((uuid) => uuid !== undefined);
  };
  const volumeSources = pinsFor(allowed, ledger.volumeSources, uuidsOf);
  return sameJson(volumeSources, ledger.volumeSources) ? ledger : { ...ledger, volumeSources };
}

type Importer = Pick<ApplicationLedger, 'model' | 'modelUuid'>;

function whyNotAllowed(ledgers: Ledgers, app: Importer, allowed: string[], origin: Origin): string | undefined {
  const { name, uuid, isOffered } = origin;
  if (uuid === app.modelUuid || (isOffered && name === app.model)) return undefined;
  if (!isListed(allowed, name, uuid)) {
    const from = name === app.model ? `an earlier model of this name` : `model ${name}`;
    return `was released from ${from}: have an administrator add ${name} to the Model's allowVolumesFrom`;
  }
  const meant = own(ledgers.model(app.model)?.volumeSources ?? {}, name);
  if (!uuid || allowed.includes(`${name}@${uuid}`) || meant?.includes(uuid)) return undefined;
  return `was released from a newer model ${name} than the one that allowVolumesFrom meant: have an administrator add ${name}@${uuid}`;
}

/** Why an application cannot import a volume now, if it cannot. `allowed` is the Model's `allowVolumesFrom`. */
export function importObstacle(
  ledgers: Ledgers,
  app: Importer,
  allowed: string[],
  volume: Volume,
): Verdict | undefined {
  const { name } = volume.metadata;
  const origin = originOf(ledgers, volume);
  if (!origin)
    return waiting(
      'VolumeNotReleased',
      `waiting for volume ${name} to be released: it has no label ${labels.releasedFrom}`,
    );
  const why = whyNotAllowed(ledgers, app, allowed, origin);
  if (why) {
    // The Model's reconciler has yet to note which models a new entry means.
    const isNew = allowed.includes(origin.name) && !own(ledgers.model(app.model)?.volumeSources ?? {}, origin.name);
    return isNew
      ? waiting('VolumeNotReleased', `waiting for Model ${app.model} to take in its allowVolumesFrom`)
      : stalled('ImportNotAllowed', `volume ${name} ${why}`);
  }
  const former = ledgers.application(ledgerOfVolume(volume) ?? '');
  if (!former || former.gone) return undefined;
  return waiting('VolumeNotReleased', `waiting for ${former.model}/${former.name} to finish its removal`);
}
