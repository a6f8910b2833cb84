/** Importing released volumes, and with them the secrets and peer data of the application that released them. */
import type { Volume } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { Refusal } from '../../api/verdict.ts';
import { claims, volumes } from '../../kube/resources.ts';
import type { Estate } from '../../lifecycle/inheritance.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger.ts';
import { claimName, labelsOf } from '../../workload/marks.ts';
import { ledgerOfVolume } from '../cluster.ts';
import type { Operator } from '../context.ts';
import { refusable } from './child.ts';
import { volumeMarks } from './volumes.ts';

export interface Import {
  store: string;
  unit: number;
  volume: Volume;
  estate?: Estate;
}

const lookAgain = (): number => Date.now() + 5000;

function checkAllowed(op: Operator, app: ApplicationLedger, volume: Volume, claim: string): void {
  const { name, labels: marks = {} } = volume.metadata;
  if (ledgerOfVolume(volume) === applicationKey(app) && volume.spec?.claimRef?.name === claim) return;
  const from = marks[labels.releasedFrom];
  if (from === undefined) {
    throw new Refusal(
      'VolumeNotReleased',
      `waiting for volume ${name} to be released: it has no label ${labels.releasedFrom}`,
      'waiting',
      lookAgain(),
    );
  }
  if (from !== app.model && !op.cluster.models.get({ name: app.model })?.spec.allowVolumesFrom?.includes(from)) {
    throw new Refusal(
      'ImportNotAllowed',
      `volume ${name} was released from model ${from}: have an administrator add that to the Model's allowVolumesFrom`,
    );
  }
}

function estateOf(op: Operator, app: ApplicationLedger, volume: Volume): Estate | undefined {
  const key = ledgerOfVolume(volume) ?? '';
  const former = op.books.application(key);
  if (!former || key === applicationKey(app)) return undefined;
  if (!former.gone)
    throw new Refusal(
      'VolumeNotReleased',
      `waiting for ${former.model}/${former.name} to finish its removal`,
      'waiting',
      Date.now() + 1000,
    );
  return { app: former, unit: op.books.unit(key, Number(volume.metadata.annotations?.[annotations.unit])) };
}

/** The volumes that these units should get and have no claim for yet. Throws a Refusal if one may not be imported. */
export async function pendingImports(op: Operator, app: ApplicationLedger, units: number[]): Promise<Import[]> {
  const imports: Import[] = [];
  for (const [store, request] of Object.entries(app.accepted.storage)) {
    for (const unit of units) {
      const name = request.volumes?.[unit];
      const claim = claimName(app, store, unit);
      const existing = op.cluster.claims.get({ namespace: app.model, name: claim });
      if (name === undefined || existing?.spec?.volumeName === name) continue;
      if (existing || request.volumes?.indexOf(name) !== unit) {
        const why = existing ? `unit ${unit} already has the claim ${claim}` : 'it is listed twice';
        throw new Refusal('InvalidStorage', `cannot import volume ${name}: ${why}`);
      }
      const volume = await op.kube.get(volumes, { name });
      if (!volume)
        throw new Refusal('VolumeNotFound', `waiting for volume ${name}, which does not exist`, 'waiting', lookAgain());
      checkAllowed(op, app, volume, claim);
      imports.push({ store, unit, volume, estate: estateOf(op, app, volume) });
    }
  }
  return imports;
}

/** One guarded write takes the volume, so it is never free for a stranger's claim, and two importers cannot both win. */
export async function bindImport(op: Operator, app: ApplicationLedger, { store, unit, volume }: Import): Promise<void> {
  const name = claimName(app, store, unit);
  const claimRef = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    namespace: app.model,
    name,
    uid: null,
    resourceVersion: null,
  };
  const metadata = { ...volumeMarks(app, store, unit), resourceVersion: volume.metadata.resourceVersion };
  const { accessModes, storageClassName = '', volumeMode, capacity } = volume.spec ?? {};
  await refusable(`import volume ${volume.metadata.name}`, async () => {
    await op.kube.patch(volumes, volume.metadata, {
      metadata,
      spec: { claimRef, persistentVolumeReclaimPolicy: 'Retain' },
    });
    await op.kube.create(claims, {
      metadata: { name, namespace: app.model, labels: { ...labelsOf(app), [labels.store]: store } },
      spec: {
        accessModes,
        storageClassName,
        volumeMode,
        volumeName: volume.metadata.name,
        resources: { requests: { storage: capacity?.storage ?? '1' } },
      },
    });
  });
}
