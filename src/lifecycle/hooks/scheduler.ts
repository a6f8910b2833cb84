/**
 * The hook scheduler. What a unit has been told, and what is true now, give its next step. There is no queue of
 * events, so a restart, a relist or a missed event can neither lose a hook nor repeat one.
 */
import { doublingMs } from '../../api/backoff.ts';
import { byText } from '../../api/records.ts';
import { earliest } from '../../api/verdict.ts';
import type { Failure, Told, UnitLedger } from '../ledger/ledger.ts';
import { nextRelationHook } from '../relations/hooks.ts';
import type { Facts, RelationFacts } from './facts.ts';
import type { Hook, Seen, Task } from './hook.ts';

export type Step =
  | Task
  /** Record the failed hook as done, without running it. */
  | { kind: 'skip'; hook: Hook }
  | { kind: 'exit' }
  /** `why` is absent when there is simply nothing to do. */
  | { kind: 'wait'; why?: string; until?: number };

/** How long a new unit waits for the charm at the other end of a Relation that already exists. */
const establishingMs = 5 * 60_000;

const run = (hook: Hook): Step => ({ kind: 'hook', hook });

export function nextStep(unit: UnitLedger, facts: Facts): Step {
  const { told } = unit;
  if (facts.terminating) return lastStepOfPod(unit, facts);
  if (unit.dead || facts.abandoned) return { kind: 'wait' };
  if (facts.paused) return { kind: 'wait', why: facts.paused };

  const failure = currentFailure(unit, facts);
  if (failure) return request(facts) ?? afterFailure(failure, facts);
  if (told.installedAt === undefined && facts.dying) return { kind: 'wait' };
  if (told.stopped === 'for-good') return run({ kind: 'remove' });
  if (told.pod !== facts.pod) {
    if (facts.held) return { kind: 'wait', why: facts.held };
    return run({ kind: told.installedAt === undefined ? 'install' : 'upgrade-charm' });
  }
  // Announce a replaced volume before `config-changed` and `start`, which expect the store to be set up.
  const replaced = told.replacedStores?.find((name) => Object.hasOwn(facts.charm.storage, name));
  if (replaced && !facts.dying) return run({ kind: 'storage-attached', store: replaced });
  if (told.queued) return run({ kind: told.queued });
  if (told.startedBoot !== undefined && told.startedBoot !== facts.boot) return run({ kind: 'start' });
  const eventAt = eventRetryAt(unit, facts);
  const due = eventAt === undefined ? facts : { ...facts, workloadEvent: undefined };
  const step = facts.dying ? whileDying(told, due) : whileAlive(told, due);
  return step.kind === 'wait' ? { ...step, until: earliest([step.until, eventAt]) } : step;
}

/** Until when a Pebble event whose hook has just failed is put off. An agent may offer it again at once. */
function eventRetryAt({ workloadFailure: failure }: UnitLedger, facts: Facts): number | undefined {
  const isRepeat = failure && 'id' in failure.hook && failure.hook.id === facts.workloadEvent?.id;
  return isRepeat && facts.now < retryAt(failure, facts) ? retryAt(failure, facts) : undefined;
}

function whileAlive(told: Told, facts: Facts): Step {
  const until = (told.installedAt ?? 0) + establishingMs;
  if (told.leaderSettings === undefined && facts.loading.length > 0 && facts.now < until) {
    return { kind: 'wait', why: `waiting for the charm of ${facts.loading.join(', ')} to load`, until };
  }
  const urgent = createdHook(told, facts) ?? leaderHook(told, facts) ?? facts.workloadEvent ?? facts.secrets.due[0];
  if (urgent) return run(urgent);
  const requested = request(facts);
  if (requested) return requested;

  const store = Object.keys(facts.charm.storage)
    .sort(byText)
    .find((name) => !told.stores.includes(name));
  if (store) return run({ kind: 'storage-attached', store });
  if (told.config !== facts.config) return run({ kind: 'config-changed' });
  const related = relationHook(told, facts);
  if (related) return run(related);
  if (facts.now >= (facts.updateStatusAt ?? Infinity)) return run({ kind: 'update-status' });
  return { kind: 'wait', until: earliest([facts.updateStatusAt, facts.secrets.nextAt]) };
}

function whileDying(told: Told, facts: Facts): Step {
  if (facts.workloadEvent) return run(facts.workloadEvent);
  const requested = request(facts);
  if (requested) return requested;
  const store = told.stores.find((name) => Object.hasOwn(facts.charm.storage, name));
  if (store) return run({ kind: 'storage-detaching', store });
  return run(relationHook(told, facts) ?? { kind: told.started ? 'stop' : 'remove' });
}

/** The step for a terminating pod. Replacing a pod does not remove its unit, so it runs `stop` at most. */
function lastStepOfPod({ told, dead }: UnitLedger, facts: Facts): Step {
  const running = told.pod === facts.pod && told.startedBoot !== undefined && !told.stopped;
  return running && !dead && !facts.dying && !facts.paused ? run({ kind: 'stop' }) : { kind: 'exit' };
}

function request({ action, execWaiting }: Facts): Step | undefined {
  if (action) return { kind: 'action', ...action };
  return execWaiting ? { kind: 'exec' } : undefined;
}

function createdHook(told: Told, facts: Facts): Hook | undefined {
  // Order by name, peers first. Ids would not give a stable order, as they depend on which charm loaded first.
  const rank = ({ peer, endpoint, link }: RelationFacts) => `${peer ? 0 : 1} ${endpoint} ${link.remote.name}`;
  const [first] = facts.relations
    .filter(({ id, dying, silent }) => !dying && !silent && !told.relations[id]?.created)
    .sort((a, b) => byText(rank(a), rank(b)));
  return first && { kind: 'relation-created', relation: first.id, endpoint: first.endpoint };
}

function leaderHook(told: Told, facts: Facts): Hook | undefined {
  if (facts.term !== undefined) return told.leaderTerm === facts.term ? undefined : { kind: 'leader-elected' };
  const heard = told.leaderSettings?.version === facts.leaderSettings && told.leaderSettings.boot === facts.boot;
  return heard ? undefined : { kind: 'leader-settings-changed' };
}

function relationHook(told: Told, facts: Facts): Hook | undefined {
  const peersLast = facts.relations.toSorted((a, b) => Number(a.peer) - Number(b.peer));
  for (const relation of peersLast) {
    const known = told.relations[relation.id];
    const hook = known && nextRelationHook(known, relation, facts.dying);
    if (hook) return hook;
  }
  return undefined;
}

/**
 * The failure that blocks the unit now. It counts only in the pod where it happened, and only while the relation,
 * secret or leadership that the hook was about still exists.
 */
export function currentFailure({ failure, told }: UnitLedger, facts: Facts): Failure | undefined {
  if (failure?.pod !== facts.pod) return undefined;
  const { hook } = failure;
  if (hook.kind === 'leader-elected') return facts.term === undefined ? undefined : failure;
  if ('relation' in hook) return told.relations[hook.relation] && relationOf(hook, facts) ? failure : undefined;
  if ('secret' in hook) return facts.secrets.exists(hook) ? failure : undefined;
  return failure;
}

const relationOf = (hook: Hook, facts: Facts): RelationFacts | undefined =>
  'relation' in hook ? facts.relations.find(({ id }) => id === hook.relation) : undefined;

/**
 * When a failed hook is retried: the wait doubles with each failure, up to 5 min. The jitter comes from the time of the
 * failure, so that it is the same after an operator restart.
 */
export function retryAt({ at, count }: Failure, { firstRetryMs }: Pick<Facts, 'firstRetryMs'>): number {
  const delay = doublingMs(count, firstRetryMs, 300_000);
  return at + Math.round(delay * (1 - (at % 100) / 1000));
}

function afterFailure(failure: Failure, facts: Facts): Step {
  const { hook } = failure;
  const resolution = facts.resolving ? undefined : failure.resolution;
  if (facts.forced || relationOf(hook, facts)?.forced || resolution === 'skip') return { kind: 'skip', hook };
  if (facts.retryHooks && failure.config !== facts.config) return run(hook);
  const until = facts.retryHooks ? retryAt(failure, facts) : undefined;
  return resolution === 'retry' || facts.now >= (until ?? Infinity) ? run(hook) : { kind: 'wait', until };
}

function subjectVersion(hook: Hook, facts: Facts): number | undefined {
  if (hook.kind === 'secret-changed') return facts.secrets.latest(hook.secret);
  if (hook.kind !== 'relation-changed') return undefined;
  const relation = relationOf(hook, facts);
  return hook.unit ? relation?.members.get(hook.unit)?.version : relation?.applicationVersion;
}

export function seenBy(task: Task, facts: Facts): Seen {
  const { pod, boot, config, address, dying, term, leaderSettings } = facts;
  const version = task.kind === 'hook' ? subjectVersion(task.hook, facts) : undefined;
  return { pod, boot, config, address, dying, term, leaderSettings, version };
}

/** The readiness probe passes from the end of `start` in this pod until `stop`, whatever the charm says of itself. */
export const passesProbe = ({ told }: UnitLedger, pod: string): boolean =>
  told.pod === pod && told.startedBoot !== undefined && !told.stopped;
