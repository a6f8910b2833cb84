/** Which ledgers and values of a live model are lost, and what a backup can put in their place. */
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { sha256 } from '../../api/digest.ts';
import type { Claim, KubeObject, Pod, Service, StatefulSet, Volume } from '../../api/kubernetes.ts';
import { annotations, labels, splitUnit } from '../../api/names.ts';
import type { Relation } from '../../api/relation.ts';
import { someOf } from '../../api/text.ts';
import { valueName } from '../../lifecycle/ledger/format.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type Ledger,
  type ModelLedger,
  splitKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { valuesIn, vitalValuesIn } from '../../lifecycle/ledger/values.ts';
import { asDead, unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { asRemoved, caughtUpApplication } from './catch-up/application.ts';
import { caughtUpModel } from './catch-up/model.ts';
import { caughtUpUnit } from './catch-up/unit.ts';
import { isAmong, type StoredValue, type StoredValues } from './stored-values.ts';

export interface Saved {
  model: ModelLedger;
  ledgers: LedgerIndex;
  values: StoredValues;
  volumes: Volume[];
}

export interface Live {
  /** The readable ledgers of every model. */
  ledgers: Ledger[];
  /** The names of this model's unreadable ledgers. */
  damaged: string[];
  values: StoredValues;
  applications: Application[];
  relations: Relation[];
  actions: Action[];
  statefulSets: StatefulSet[];
  services: Service[];
  pods: Pod[];
  claims: Claim[];
  volumes: Volume[];
}

export interface RepairPlan {
  values: StoredValue[];
  /** In the order in which to write them: a ledger makes the operator act on those before it, so they must be there. */
  ledgers: Ledger[];
  /** What stays lost, and why. */
  refused: string[];
  notes: string[];
}

interface Repair {
  saved: Saved;
  live: Live;
  /** The live ledgers. Each ledger to put back is added as soon as it has been worked out. */
  ledgers: LedgerIndex;
  refused: string[];
  now: number;
}

const named = <T extends KubeObject>(objects: T[], name: string): T | undefined =>
  objects.find(({ metadata }) => metadata.name === name);

const ledgerOf = ({ metadata }: Volume): ApplicationKey => metadata.annotations?.[annotations.ledger] ?? '';
const isReleased = ({ metadata }: Volume): boolean => metadata.labels?.[labels.releasedFrom] !== undefined;
const instanceOf = (key: ApplicationKey): string => key.split('.')[2] ?? '';

function checkModel({ saved: { model }, live, ledgers }: Repair): void {
  const { name, uuid } = model;
  const uuidsOn = (objects: KubeObject[]) =>
    objects.flatMap(({ metadata }) => metadata.labels?.[labels.modelUuid] ?? []);
  // The most reliable source of the UUID comes first. A claim may be left from an earlier model of this name.
  const uuids = [
    [ledgers.model(name)?.uuid ?? []].flat(),
    ledgers.applicationsIn(name).flatMap(({ gone, modelUuid }) => (gone ? [] : modelUuid)),
    uuidsOn(live.statefulSets),
    uuidsOn(live.claims),
  ].find((some) => some.length > 0);
  if (uuids?.includes(uuid)) return;
  const instead = `\`hookline destroy-model ${name} --release-storage\` makes room for the backup's, and keeps this one's volumes`;
  throw new Error(
    `the backup is of another model named ${name}, with the UUID ${uuid}: use a backup of this one; or ${instead}`,
  );
}

/** The applications that live units, live relations and damaged ledgers refer to. */
const keysInUse = ({ saved: { model }, live, ledgers }: Repair): ApplicationKey[] => [
  ...ledgers.unitsIn(model.name).flatMap(({ dead, application }) => (dead ? [] : application)),
  ...(ledgers.model(model.name)?.relations ?? []).flatMap(({ dying, ends }) =>
    dying ? [] : ends.map(({ application }) => application),
  ),
  ...live.damaged.flatMap((name) => /^application\.(.+)/.exec(name)?.[1] ?? []),
];

/** Whether the application that runs under this name is the backup's, and not a later one. False without proof. */
function isSameApplication(repair: Repair, app: ApplicationLedger): boolean {
  const { saved, live } = repair;
  const key = applicationKey(app);
  const [template] = named(live.statefulSets, app.name)?.spec?.volumeClaimTemplates ?? [];
  if (template) return template.metadata?.name?.endsWith(`-${app.instance}`) ?? false;
  // The instance id is a hash of the Application's first UID. It stays the same when a restore gives a new UID.
  const fresh = sha256(named(live.applications, app.name)?.metadata.uid ?? '').slice(0, 8);
  if (fresh === app.instance) return true;
  const others = keysInUse(repair).filter((other) => splitKey(other).name === app.name);
  if (others.some((other) => instanceOf(other) === fresh)) return false;
  const pods = live.pods.map(({ metadata }) => metadata.uid);
  return others.includes(key) || saved.ledgers.units(key).some(({ told }) => told.pod && pods.includes(told.pod));
}

/** A volume that the backup has for one of these units, if it is gone and no other has replaced it. */
function goneVolume({ saved, live }: Repair, key: ApplicationKey, numbers: number[]): string | undefined {
  const isOurs = (volume: Volume) => ledgerOf(volume) === key && !isReleased(volume);
  const there = live.volumes.filter((volume) => isOurs(volume) && !volume.metadata.deletionTimestamp);
  const claimOf = ({ spec }: Volume) => spec?.claimRef?.name ?? '';
  return saved.volumes
    .filter((volume) => isOurs(volume) && numbers.includes(splitUnit(claimOf(volume))?.number ?? -1))
    .find((volume) => !there.some((other) => claimOf(other) === claimOf(volume)))?.metadata.name;
}

/** The backup's ledgers for running applications that have none. An application that was removed is not lost. */
function lostApplications(repair: Repair): ApplicationLedger[] {
  const { saved, live, ledgers, refused } = repair;
  const model = saved.model.name;
  const running = live.statefulSets.filter(({ metadata }) => metadata.labels?.[labels.modelUuid] === saved.model.uuid);
  const wanted = keysInUse(repair)
    .filter((key) => !ledgers.application(key))
    .map((key) => splitKey(key).name)
    .filter((name) => named(live.applications, name));
  const names = new Set([...running.map(({ metadata }) => metadata.name), ...wanted]);
  return [...names]
    .filter((name) => !ledgers.named(model, name))
    .flatMap((name) => {
      const app = saved.ledgers.named(model, name);
      if (app && isSameApplication(repair, app)) return [app];
      const why = app ? 'is of another application of that name' : 'lacks it';
      refused.push(`the ledger of ${name}: the backup ${why}`);
      return [];
    });
}

/** The lost ledgers of removed applications whose volumes were released. They hold the passwords for that data. */
function lostReleasedState({ saved, live, ledgers, now }: Repair): Ledger[] {
  return [...new Set(live.volumes.filter(isReleased).map(ledgerOf))].flatMap((key) => {
    const [app, present] = [saved.ledgers.application(key), ledgers.application(key)];
    if (!app || (present && !present.gone)) return [];
    const units = saved.ledgers.units(key).filter(({ number }) => !ledgers.unit(key, number));
    const ended = units.map((unit) => ({ ...asDead(unit), outbox: undefined }));
    return present ? ended : [...ended, asRemoved(app, now)];
  });
}

function caughtUp({ saved, live, ledgers, now }: Repair, app: ApplicationLedger): ApplicationLedger {
  const key = applicationKey(app);
  return caughtUpApplication(app, {
    ledgers,
    saved: saved.ledgers,
    object: named(live.applications, app.name),
    statefulSet: named(live.statefulSets, app.name),
    finishedActions: live.actions.flatMap(({ metadata, status }) => (status?.finishedAt ? metadata.name : [])),
    has: (value) => isAmong(live.values, key, value) || isAmong(saved.values, key, value),
    now,
  });
}

function lostUnits({ saved, live, ledgers, refused }: Repair, app: ApplicationLedger): UnitLedger[] {
  const key = applicationKey(app);
  const address = named(live.services, app.name)?.spec?.clusterIP;
  return unitNumbers(app)
    .filter((number) => !ledgers.unit(key, number))
    .flatMap((number) => {
      const unit = saved.ledgers.unit(key, number);
      if (unit && unit.incarnation === app.roster[number]?.incarnation) return [caughtUpUnit(unit, ledgers, address)];
      const isOther = unit ?? (!saved.ledgers.application(key) && saved.ledgers.named(app.model, app.name));
      const why = isOther ? 'is of another unit of that name' : 'lacks it';
      refused.push(`the ledger of ${app.name}/${number}: the backup ${why}`);
      return [];
    });
}

/**
 * Records the stored values that no ledger points to, so that the sweeper keeps them. One of them may be the only copy
 * of a password that is newer than the backup.
 */
function keepingStrays({ live, ledgers }: Repair, app: ApplicationLedger): ApplicationLedger {
  const key = applicationKey(app);
  const known = new Set([app, ...ledgers.units(key)].flatMap(valuesIn).map(({ digest }) => digest));
  const strays = [...live.values.values()]
    .filter(({ owner, isMap, value }) => owner === key && isMap && !known.has(value.digest))
    .map(({ value }) => value);
  return strays.length > 0 ? { ...app, strays: [...(app.strays ?? []), ...strays] } : app;
}

function lostValues({ saved, live, ledgers, refused }: Repair): StoredValue[] {
  const lost = (among: typeof valuesIn) =>
    new Set(
      ledgers.applicationsIn(saved.model.name).flatMap((app) => {
        const key = applicationKey(app);
        const values = [app, ...ledgers.units(key)].flatMap(among);
        return values.filter((value) => !isAmong(live.values, key, value)).map((value) => valueName(key, value, 0));
      }),
    );
  for (const name of lost(vitalValuesIn)) if (!saved.values.has(name)) refused.push(`${name}: the backup lacks it`);
  return [...lost(valuesIn)].flatMap((name) => saved.values.get(name) ?? []);
}

function notesOn({ saved, ledgers }: Repair, restored: ApplicationLedger[]): string[] {
  const strays = restored.flatMap((app) => (app.strays ?? []).map((value) => valueName(applicationKey(app), value, 0)));
  const removed = saved.ledgers
    .applicationsIn(saved.model.name)
    .filter((app) => !app.gone && ledgers.named(app.model, app.name)?.instance !== app.instance)
    .map(({ name }) => name);
  return [
    strays.length > 0 &&
      `kept values that the backup does not know, and that may hold newer passwords: ${strays.join(', ')}`,
    removed.length > 0 && `left out, as they do not run in the model now: the backup's ${someOf(removed, 20)}`,
  ].filter((note) => note !== false);
}

/** Throws if nothing may be put back. */
export function planRepair(
  saved: Saved,
  live: Live,
  { now, allowMissingVolumes }: { now: number; allowMissingVolumes?: boolean },
): RepairPlan {
  const ledgers = new LedgerIndex();
  const put = <T extends Ledger>(list: T[]): T[] => {
    for (const ledger of list) ledgers.put(ledger);
    return list;
  };
  put(live.ledgers);
  const repair: Repair = { saved, live, ledgers, refused: [], now };
  const { name } = saved.model;
  checkModel(repair);

  const found = put(lostApplications(repair));
  const released = put(lostReleasedState(repair));
  const models = put(ledgers.model(name) ? [] : [caughtUpModel(saved.model, ledgers, live.relations)]);
  const apps = put(found.map((app) => caughtUp(repair, app)));
  const running = ledgers.applicationsIn(name).filter(({ gone }) => !gone);
  const units = put(running.flatMap((app) => lostUnits(repair, app)));

  const gone = [
    ...apps.map((app) => goneVolume(repair, applicationKey(app), unitNumbers(app))),
    ...units.map(({ application, number }) => goneVolume(repair, application, [number])),
  ].find(Boolean);
  if (gone && !allowMissingVolumes) {
    throw new Error(
      `cannot restore model ${name}: volume ${gone} is gone; to put the ledgers back without it, add --allow-missing-volumes`,
    );
  }
  const keeping = put(apps.map((app) => keepingStrays(repair, app)));
  return {
    values: lostValues(repair),
    ledgers: [...released, ...units, ...keeping, ...models],
    refused: repair.refused,
    notes: notesOn(repair, keeping),
  };
}
