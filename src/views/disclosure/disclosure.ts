/** What the operator tells a tenant of their model, in answer to an Inspection. No I/O. */
import type { Application } from '../../api/application.ts';
import type { Secret, Volume } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { annotations, group, labels } from '../../api/names.ts';
import { keepOnly, pick } from '../../api/records.ts';
import { applicationKey, type Ledger, type ModelLedger } from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex, type Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { importObstacle } from '../../workload/volumes/import.ts';
import { ledgerOfVolume } from '../../workload/volumes/ownership.ts';
import { aliasKey, joinStandIn, neighboursOf } from './neighbours.ts';
import { outlineOf, type Reveal } from './outline.ts';
import { withheldSecret } from './withheld.ts';

export interface Disclosure {
  /** Absent if the namespace has none. Then so is the rest. */
  model?: Model;
  ledgers?: Ledger[];
  /** For the other models that it is related to, or that have made it an offer. */
  standIns?: Ledger[];
  /** Its own, and those that it may import. */
  volumes?: Volume[];
  /** Its readable Secrets, withheld. */
  secrets?: Secret[];
  /** The one value that was asked for. */
  text?: string;
}

export interface Holdings {
  model: Model;
  ledger: ModelLedger;
  ledgers: Ledgers;
  applications: Application[];
  secrets: Secret[];
  /** All of Hookline's, in any model. */
  volumes: Volume[];
}

const isOurs = (_: string, key: string): boolean =>
  key === labels.store || (key.startsWith(group) && key !== annotations.formerOwners);

/** Its source is left out, which may name a server or hold a login. */
const volumeOutline = ({ metadata, spec = {}, status = {} }: Volume): Volume => ({
  metadata: {
    ...pick(metadata, 'name', 'uid', 'deletionTimestamp'),
    labels: keepOnly(metadata.labels ?? {}, isOurs),
    annotations: keepOnly(metadata.annotations ?? {}, isOurs),
  },
  spec: pick(spec, 'claimRef', 'persistentVolumeReclaimPolicy'),
  status: pick(status, 'phase'),
});

/** The ledgers of an earlier model of this name may be another tenant's, so they are left out. */
export function disclose(holdings: Holdings, reveal: Reveal): Disclosure {
  const { model, ledger, ledgers, secrets } = holdings;
  const apps = ledgers.applicationsIn(ledger.name).filter(({ modelUuid }) => modelUuid === ledger.uuid);
  const members = apps.flatMap((app) => {
    const object = holdings.applications.find(({ metadata }) => metadata.name === app.name);
    return outlineOf(app, ledgers.units(applicationKey(app)), { object, secrets, reveal });
  });
  const { relations, standIns } = neighboursOf(ledgers, ledger, reveal);
  const outline = { ...pick(ledger, 'kind', 'name', 'uuid', 'nextRelationId', 'partners', 'dying'), relations };

  const keys = new Set<string | undefined>(apps.map(applicationKey));
  const importer = { model: ledger.name, modelUuid: ledger.uuid };
  const mayImport = (volume: Volume) => !importObstacle(ledgers, importer, model.spec.allowVolumesFrom ?? [], volume);
  const volumes = holdings.volumes.filter((volume) => keys.has(ledgerOfVolume(volume)) || mayImport(volume));
  return {
    model,
    ledgers: [outline, ...members],
    standIns,
    secrets: secrets.map(withheldSecret),
    volumes: volumes.map(volumeOutline),
  };
}

/** Joins what was disclosed of several models. Where one is another's neighbour, its own ledgers replace the stand-ins. */
export function joinDisclosures(disclosures: Disclosure[]): LedgerIndex {
  const own = disclosures.flatMap(({ ledgers = [] }) => ledgers);
  const keys = own.flatMap((ledger) => (ledger.kind === 'application' ? applicationKey(ledger) : []));
  const behindAlias = new Map(keys.map((key) => [aliasKey(key), key]));
  const index = new LedgerIndex();
  for (const ledger of disclosures.flatMap(({ standIns = [] }) => standIns)) {
    const key = ledger.kind === 'unit' ? ledger.application : ledger.kind === 'model' ? '' : applicationKey(ledger);
    if (!behindAlias.has(key)) index.put(joinStandIn(index, ledger));
  }
  const unaliased = (ledger: ModelLedger): ModelLedger => ({
    ...ledger,
    relations: ledger.relations.map(({ foreign, ...record }) => ({
      ...record,
      foreign: foreign && { ...foreign, application: behindAlias.get(foreign.application) ?? foreign.application },
    })),
  });
  for (const ledger of own) index.put(ledger.kind === 'model' ? unaliased(ledger) : ledger);
  return index;
}
