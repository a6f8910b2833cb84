/** A Juju unit's ledger: what it holds, and what its charm has been told, so that its next pod is a replaced one. */
import { own, unlessEmpty, without } from '../../../api/records.ts';
import type { Bag, Bags, TimedStatus, Told, ToldRelation, UnitLedger } from '../../../lifecycle/ledger/ledger.ts';
import { mapText, type Values } from '../../../lifecycle/ledger/values.ts';
import type { Dump, DumpedApplication, DumpedRelation, DumpedUnit } from './dump.ts';
import { type HasHeard, pendingHook } from './heard.ts';
import { leads, markKey, numberOf } from './juju-model.ts';
import { trackingOf } from './secrets.ts';

/** Every unit, term of leadership and databag starts at this number. One that is told `unheard` is owed a hook. */
export const first = 1;
const unheard = 0;

/** Stands for any pod, and any agent process, of Juju's. */
const juju = 'juju';

export interface Translating {
  dump: Dump;
  app: DumpedApplication;
  hasHeard: HasHeard;
  values: Values;
  now: number;
}

export const bagOf = (content: Record<string, string> | undefined, values: Values): Bag | undefined =>
  content && unlessEmpty(content) && { version: first, value: values.keep(mapText(Object.entries(content))) };

type End = DumpedRelation['endpoints'][number];

/** The application's relations, each with its own end and the far one. A peer relation's are the same. */
function endsOf({ dump, app }: Translating): { id: number; bagKey: string; near: End; far: End }[] {
  return dump.relations.flatMap(({ id, endpoints }) => {
    const near = endpoints.find((end) => end['application-name'] === app.name);
    if (!near) return [];
    const far = endpoints.find((end) => end !== near) ?? near;
    return { id, bagKey: far === near ? near.name : String(id), near, far };
  });
}

export function bagsOf(context: Translating, contentIn: (end: End) => Record<string, string> | undefined): Bags {
  const bags = endsOf(context).map(({ bagKey, near }) => [bagKey, bagOf(contentIn(near), context.values)]);
  return Object.fromEntries(bags.filter(([, bag]) => bag));
}

function toldRelation({ hasHeard }: Translating, unit: DumpedUnit, id: number, far: End): ToldRelation {
  const state = unit['relation-state'][id];
  const versionOf = (owner: string, content: Record<string, string> = {}, ifEmpty?: number) => {
    if (!hasHeard(unit, ['bag', id, owner, content])) return unheard;
    return unlessEmpty(content) ? first : ifEmpty;
  };
  const members = Object.keys(state?.members ?? {}).map((name) => {
    const version = versionOf(name, far['unit-settings'][name], 0);
    return [name, { incarnation: first, version: name === state?.['changed-pending'] ? undefined : version }];
  });
  const content = far['application-settings'];
  const applicationVersion = versionOf(far['application-name'], content);
  // Juju stores that a unit has entered a relation before it runs `relation-created`, and nothing afterwards.
  const hasRunHooks = members.length > 0 || unlessEmpty(state?.['application-members'] ?? {});
  const wasNeverWritten = !unlessEmpty(content) && !hasRunHooks;
  return {
    created: hasRunHooks || applicationVersion !== unheard ? true : undefined,
    members: Object.fromEntries(members),
    applicationVersion: wasNeverWritten ? undefined : applicationVersion,
  };
}

function toldOf(context: Translating, unit: DumpedUnit): Told {
  const { installed, started } = unit['uniter-state'];
  const entered = endsOf(context).filter(({ near }) => own(near['unit-settings'], unit.name));
  const attached = Object.entries(unit['storage-state']).filter(([, isAttached]) => isAttached);
  return {
    installedAt: installed ? context.now : undefined,
    pod: juju,
    started: started || undefined,
    leaderTerm: leads(unit) && pendingHook(unit)?.kind !== 'leader-elected' ? first : undefined,
    leaderSettings: { version: unheard, boot: juju },
    workloads: [],
    stores: attached.map(([id]) => id.replace(/\/\d+$/, '')),
    relations: Object.fromEntries(entered.map(({ id, far }) => [id, toldRelation(context, unit, id, far)])),
  };
}

/** Undefined for a status that no charm has set. */
export function statusOf({ value, message, updated }: DumpedApplication['status']): TimedStatus | undefined {
  const state = (['maintenance', 'blocked', 'waiting', 'active'] as const).find((one) => one === value);
  return state && { state, message, since: updated };
}

/** By port, its endpoints. None means all. */
function portsOf({ app }: Translating, unit: DumpedUnit): UnitLedger['ports'] {
  const opened = Object.entries(app['opened-port-ranges'][unit.name] ?? {}).flatMap(([endpoint, ranges]) =>
    ranges.map((range) => ({ endpoint, port: `${range['from-port']}/${range.protocol}` })),
  );
  const ports = [...Map.groupBy(opened, ({ port }) => port)].map(([port, uses]) => {
    const endpoints = uses.map(({ endpoint }) => endpoint).sort();
    return [port, endpoints.includes('') ? [] : endpoints];
  });
  return Object.fromEntries(ports);
}

export function unitLedger(context: Translating, application: string, unit: DumpedUnit): UnitLedger {
  const { dump, hasHeard, values, now } = context;
  return {
    kind: 'unit',
    application,
    number: numberOf(unit),
    incarnation: first,
    seq: 0,
    told: toldOf(context, unit),
    bags: bagsOf(context, (end) => own(end['unit-settings'], unit.name)),
    state: bagOf(without(unit['charm-state'], markKey), values)?.value,
    ports: portsOf(context, unit),
    status: statusOf(unit['workload-status']) ?? { state: 'unknown', message: '', since: now },
    charmSetStatus: unit['uniter-state']['status-set'] || undefined,
    workloadVersion: unit['workload-version'],
    tracking: trackingOf(dump, unit, hasHeard),
    history: [],
  };
}
