/** Whether units and relations have caught up, judged by the scheduler itself so that Ready cannot run ahead of it. */

import { unitName } from '../../api/names.ts';
import { hasTrait } from '../../api/reasons.ts';
import { someOf } from '../../api/text.ts';
import { ready, stalled, type Verdict, waiting } from '../../api/verdict.ts';
import type { WorkloadStatus } from '../../protocol/requests.ts';
import { type Facts, relationFacts } from '../hooks/facts.ts';
import { hookFailed } from '../hooks/hook.ts';
import { whereToLook } from '../hooks/interruptions.ts';
import { currentFailure, nextStep } from '../hooks/scheduler.ts';
import { type Failure, type RelationRecord, splitKey, type UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import type { Link } from '../relations/link.ts';
import { charmVerdict, inWords, timed } from './workload-status.ts';

const failuresUntilStalled = 5;

export function describeFailure({ hook, exitCode, cause }: Failure): string {
  return `${hookFailed(hook)} (${cause ?? `exit code ${exitCode}`})`;
}

function failureVerdict(failure: Failure, pod: string, facts: Facts): Verdict {
  const message = `${describeFailure(failure)}; ${whereToLook(failure.cause, pod)}`;
  // The agent retries a Pebble hook by itself, and there is nothing to resolve.
  const isPebbleHook = 'container' in failure.hook;
  const mayPass = failure.count < failuresUntilStalled || failure.config !== facts.config;
  if (mayPass && (facts.retryHooks || isPebbleHook)) return waiting('HookFailed', message);
  const otherwise = isPebbleHook ? 'its config' : 'annotate the Unit with hookline.dev/resolve=retry or skip';
  return stalled('HookFailed', `${message}, then fix the charm or ${otherwise}`);
}

/** The failure that a person should hear of: one that holds the unit up, or that keeps a workload from starting. */
export function shownFailure(unit: UnitLedger, facts: Facts): Failure | undefined {
  const workload = unit.workloadFailure;
  const matters = workload?.pod === facts.pod && workload.hook.kind === 'pebble-ready';
  return currentFailure(unit, facts) ?? (matters ? workload : undefined);
}

/** A unit's verdict. `status` is the one in its ledger, or the one that a running hook has set since. */
export function assessUnit(unit: UnitLedger, facts: Facts, pod: string, status: WorkloadStatus): Verdict {
  const failure = shownFailure(unit, facts);
  if (failure) return failureVerdict(failure, pod, facts);
  if (facts.dying)
    return waiting('Removing', unit.dead ? 'has run its hooks; its pod is going' : 'is running its teardown hooks');

  const step = nextStep(unit, {
    ...facts,
    action: undefined,
    execWaiting: false,
    updateStatusAt: undefined,
    paused: undefined,
  });
  if (step.kind === 'wait' && step.why) return waiting('Held', step.why);
  if (step.kind !== 'wait' && facts.paused === 'paused') return waiting('Paused', 'paused, with hooks to run');
  if (step.kind !== 'wait') return waiting('HooksPending', 'has hooks to run');
  const silent = Object.keys(facts.charm.containers).filter((name) => !unit.told.workloads.includes(name));
  if (silent.length > 0)
    return waiting(
      'WorkloadStarting',
      `waiting for Pebble in container ${someOf(silent)}; if it lasts, see kubectl logs ${pod} -c ${silent[0]}`,
    );

  return charmVerdict(timed(unit.status, status, facts.now), facts.now) ?? ready('Ready', inWords(status));
}

/** The verdict of a unit whose agent or node is lost. A unit that was stalled stays stalled, and shows both causes. */
export const withLoss = (verdict: Verdict, loss: Verdict): Verdict =>
  verdict.kind === 'stalled' ? { ...verdict, message: `${loss.message}; before that, ${verdict.message}` } : loss;

/** Adds the charm's status message to a verdict that is not Ready, since the charm may know more about the cause. */
export function withCharmsWords(verdict: Verdict, { state, message }: WorkloadStatus): Verdict {
  const isNews = state !== 'active' && message !== '' && !verdict.message.includes(`${state}: ${message}`);
  return isNews && verdict.kind !== 'ready' && !hasTrait(verdict, 'brief')
    ? { ...verdict, message: `${verdict.message}; its charm says ${state}: ${message}` }
    : verdict;
}

/** The units at one end that have yet to enter, or to hear `joined` and `changed` for a member of the other. */
export function unitsBehind(ledgers: Ledgers, link: Link): string[] {
  const app = ledgers.application(link.application);
  const live = new Map(ledgers.liveUnits(link.application).map((unit) => [unit.number, unit]));
  const isBehind = (unit: UnitLedger | undefined) => {
    const told = unit?.told.relations[link.id];
    if (!unit || !told) return true;
    const facts = relationFacts(ledgers, link, unit);
    const hasHeard = ([name, { incarnation }]: [string, { incarnation: number }]) =>
      told.members[name]?.incarnation === incarnation && told.members[name].version !== undefined;
    return !facts.silent && !(told.created && facts.members.entries().every(hasHeard));
  };
  return Array.from({ length: app?.accepted.scale ?? 0 }, (_, number) => number)
    .filter((number) => isBehind(live.get(number)))
    .map((number) => unitName(splitKey(link.application).name, number));
}

/** A live relation is ready when every unit on both sides has joined. */
export function assessRelation(ledgers: Ledgers, record: RelationRecord): Verdict {
  const linkOf = (application: string, id?: number) => ledgers.links(application).filter((link) => link.id === id);
  const behind = record.ends
    .flatMap(({ application }) => linkOf(application, record.id))
    .flatMap((link) => unitsBehind(ledgers, link));
  if (behind.length > 0) return waiting('Joining', `waiting for the hooks of ${someOf(behind)}`);
  if (record.foreign) {
    const [far] = linkOf(record.foreign.application, record.foreign.id);
    const { model, name } = splitKey(record.foreign.application);
    if (!far || unitsBehind(ledgers, far).length > 0)
      return waiting('Joining', `waiting for the hooks of ${model}/${name}`);
  }
  return ready('Joined', 'every unit on both sides has joined');
}
