/** Brings a backup's application ledger up to date, from the live ledgers of its units and of related units. */
import type { Application } from '../../../api/application.ts';
import type { StatefulSet } from '../../../api/kubernetes.ts';
import { keepOnly, mapValues, unlessEmpty } from '../../../api/records.ts';
import {
  type Accepted,
  type ApplicationLedger,
  applicationKey,
  type Member,
  type UnitLedger,
} from '../../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../../lifecycle/ledger/ledger-index.ts';
import { emptyValue } from '../../../lifecycle/ledger/values.ts';
import { unitNumbers, withStorageIds } from '../../../lifecycle/scaling/roster.ts';
import type { Value } from '../../../protocol/job.ts';
import { withContainerResources } from '../../../workload/objects/pod-resources.ts';
import { refitsOf } from '../../../workload/objects/statefulset.ts';
import { caughtUpSecret, withStoredRevisions } from './secrets.ts';
import { memberSeenBy, pastVersions, witnessesOf } from './witnesses.ts';

export interface Surroundings {
  /** The live ledgers, of every model. */
  ledgers: LedgerIndex;
  saved: LedgerIndex;
  object: Application | undefined;
  statefulSet: StatefulSet | undefined;
  /** The names of the Actions whose status shows their end. */
  finishedActions: string[];
  /** Whether the cluster or the backup holds this value. */
  has(value: Value): boolean;
  now: number;
}

/** Replays the units' outboxes, each of which holds what that unit's last commit changed for the application. */
function withOutboxes(app: ApplicationLedger, units: UnitLedger[], { has }: Surroundings): ApplicationLedger {
  const outboxes = units.flatMap(({ outbox }) => (outbox && outbox.seq > app.rolled ? outbox : []));
  let result = app;
  for (const { seq, bags = {}, secrets = {}, actions = {}, status } of outboxes.sort((a, b) => a.seq - b.seq)) {
    const merged = new Map(Object.entries(result.secrets));
    for (const [id, secret] of Object.entries(secrets)) {
      const usable = secret && withStoredRevisions(secret, has);
      if (usable) merged.set(id, usable);
      else if (!secret) merged.delete(id);
    }
    const ended = mapValues(actions, (action) => ({ ...action, params: emptyValue }));
    result = {
      ...result,
      rolled: seq,
      bags: { ...result.bags, ...keepOnly(bags, ({ value }) => has(value)) },
      secrets: Object.fromEntries(merged),
      actions: { ...result.actions, ...keepOnly(ended, ({ finished }) => has(finished?.results ?? emptyValue)) },
      nextActionId: Math.max(result.nextActionId, ...Object.values(actions).map(({ id }) => id + 1)),
      status: status ?? result.status,
    };
  }
  return result;
}

function rosterOf(app: ApplicationLedger, { ledgers, saved, object, statefulSet, now }: Surroundings) {
  const key = applicationKey(app);
  const witnesses = witnessesOf(ledgers, key);
  const replicas = statefulSet?.spec?.replicas ?? 0;
  const scale = object?.spec.scale ?? replicas;
  // A unit with no ledger either lost it or was removed. Anybody can edit the StatefulSet or the Application, so two of
  // the three signs must agree that the unit exists.
  const exists = (number: number) => {
    const live = ledgers.unit(key, number);
    const signs = [number < replicas, number < scale, Boolean(live ?? app.roster[number])];
    return (live && !live.dead) || signs.filter(Boolean).length >= 2;
  };
  const incarnationOf = (number: number) => {
    const before = saved.unit(key, number);
    const seen = witnesses.map((witness) => memberSeenBy(witness, number)?.incarnation ?? 0);
    // If the unit was leaving in the backup and its number is wanted now, a new incarnation has replaced it.
    const hasLeft = before?.dead || (app.roster[number]?.dying && number < scale);
    const least = (before?.incarnation ?? 1) + (hasLeft ? 1 : 0);
    return ledgers.unit(key, number)?.incarnation ?? Math.max(least, ...seen);
  };
  const most = Math.max(replicas, scale, ...ledgers.units(key).map(({ number }) => number + 1));
  const numbers = Array.from({ length: most }, (_, number) => number);
  // A unit that related units have seen depart stays leaving, or it would join them and depart a second time.
  const hasDeparted = (number: number) =>
    witnesses.length > 0 && !witnesses.some((witness) => memberSeenBy(witness, number));
  const isLeaving = ({ number, dead, told }: UnitLedger) =>
    dead || told.stopped === 'for-good' || (number >= scale && hasDeparted(number));
  const leavers = ledgers.units(key).filter(isLeaving);
  const firstLeaver = Math.min(...leavers.map(({ number }) => number));
  // The units above a leaver left with it, but for those that were added because it was slow.
  const stays = (number: number) => {
    const live = ledgers.unit(key, number);
    return number < firstLeaver || (number < scale && live && !isLeaving(live) && !hasDeparted(number));
  };
  const members = numbers.slice(0, numbers.findLastIndex(exists) + 1).map((number): [number, Member] => {
    const dying = stays(number) ? undefined : { since: now };
    return [number, { incarnation: incarnationOf(number), dying }];
  });
  return Object.fromEntries(members);
}

function leadershipOf(app: ApplicationLedger, units: UnitLedger[]): Pick<ApplicationLedger, 'leader' | 'term'> {
  const term = Math.max(
    app.term,
    ...units.flatMap(({ told, revokedTerm }) => [told.leaderTerm ?? 0, revokedTerm ?? 0]),
  );
  const elected = units.find(({ told }) => told.leaderTerm === term);
  const leader = elected ? { unit: elected.number, incarnation: elected.incarnation } : app.leader;
  const stands = (elected || term === app.term) && app.roster[leader?.unit ?? -1]?.incarnation === leader?.incarnation;
  return { term, leader: stands ? leader : undefined };
}

/** Takes over a refit that the backup has missed. Undoing it would roll the pods, and the namespace would refuse them. */
function withLiveRefit(template: Accepted['template'], live: StatefulSet | undefined): Accepted['template'] {
  const refits = live && refitsOf(live, template.inputs);
  if (refits === undefined || refits === (template.refits ?? 0)) return template;
  const { initContainers = [], containers = [] } = live?.spec?.template.spec ?? {};
  const resourcesOf = (name: string) =>
    unlessEmpty({ ...[...initContainers, ...containers].find((one) => one.name === name)?.resources });
  return { ...template, pod: withContainerResources(template.pod, resourcesOf), refits: refits || undefined };
}

export function caughtUpApplication(before: ApplicationLedger, around: Surroundings): ApplicationLedger {
  const { ledgers, object, statefulSet, finishedActions } = around;
  const key = applicationKey(before);
  const [units, witnesses] = [ledgers.units(key), witnessesOf(ledgers, key)];
  const app = withStorageIds({ ...withOutboxes(before, units, around), roster: rosterOf(before, around) });
  const settingsSeen = units.map(({ told }) => told.leaderSettings?.version);
  const settings = pastVersions(app.leaderSettings ?? { version: 0, value: emptyValue }, settingsSeen);
  const readersOf = (bagKey: string) => witnesses.filter(({ link }) => link.remote.bagKey === bagKey);
  return {
    ...app,
    ...leadershipOf(app, units),
    restored: true,
    accepted: {
      ...app.accepted,
      scale: (unitNumbers(app).findLast((number) => !app.roster[number]?.dying) ?? -1) + 1,
      offers: object ? mapValues(object.spec.offers ?? {}, ({ models }) => models) : app.accepted.offers,
      template: withLiveRefit(app.accepted.template, statefulSet),
    },
    cleared: units.some(({ told }) => told.installedAt !== undefined) || app.cleared,
    leaderSettings: settings.version > 0 ? settings : undefined,
    bags: mapValues(app.bags, (bag, bagKey) =>
      pastVersions(
        bag,
        readersOf(bagKey).map(({ told }) => told.applicationVersion),
      ),
    ),
    secrets: mapValues(app.secrets, (secret, id) => caughtUpSecret(id, secret, units, witnesses)),
    // Only finished actions are kept: any other may have run since, and none may run twice. The operator picks up a
    // pending Action again from its object.
    actions: keepOnly(app.actions, ({ finished }, name) => finished !== undefined && finishedActions.includes(name)),
    recreation: statefulSet ? undefined : app.recreation,
    // A saved removal is dropped. Only the live objects may decide on a removal, and on what happens to the volumes.
    removal: undefined,
  };
}

/**
 * The ledger as a removal with Release leaves it, for an application that has released its volumes since the backup.
 */
export const asRemoved = (app: ApplicationLedger, now: number): ApplicationLedger =>
  app.gone
    ? app
    : {
        ...app,
        gone: true,
        formerCharm: app.revisions[app.accepted.revision]?.charm.name,
        removal: { since: now, step: 'objects', stepSince: now, storage: 'Release' },
        leader: undefined,
        revisions: {},
        actions: {},
        recreation: undefined,
      };
