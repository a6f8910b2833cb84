/** One unit in a simulation: a pod that starts at once, and an agent whose hooks all succeed and write nothing. */
import type { Charm } from '../../charm/charm.ts';
import { commit, skipped } from '../../lifecycle/hooks/commit.ts';
import { factsFor, type UnitSurroundings } from '../../lifecycle/hooks/facts.ts';
import { type Hook, hookName } from '../../lifecycle/hooks/hook.ts';
import type { UnitContext } from '../../lifecycle/hooks/job.ts';
import { planUnit } from '../../lifecycle/hooks/plan.ts';
import { currentFailure } from '../../lifecycle/hooks/scheduler.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
} from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { inline, mapText, type Values } from '../../lifecycle/ledger/values.ts';
import { addressKeys } from '../../lifecycle/relations/scope.ts';

export interface UnitForecast {
  application: ApplicationKey;
  number: number;
  pod?: 'created' | 'restarted' | 'deleted';
  /** The hooks that it would run, each with its remote unit if it has one, such as `db-relation-joined sql/0`. */
  hooks: string[];
  /** Why the unit would stop before it has carried out the whole change. */
  held?: string;
}

/** The facts that come from the user's objects. */
export type Settings = Pick<UnitSurroundings, 'now' | 'address' | 'removal' | 'paused'>;

interface SimulatedPod {
  uid: string;
  boot: string;
  charm: Charm;
  /** The digest of the pod template that it was made from. */
  inputs: string;
  terminating?: boolean;
}

const podFor = (app: ApplicationLedger, uid: string, boot = uid): SimulatedPod => ({
  uid,
  boot,
  charm: acceptedRevision(app).charm,
  inputs: app.accepted.template.inputs,
});

const labelOf = (hook: Hook): string =>
  'unit' in hook && hook.unit ? `${hookName(hook)} ${hook.unit}` : hookName(hook);

/**
 * A plan does not load large databags. Each is assumed to hold the unit's address, as it does unless the charm removed
 * it.
 */
const valuesFor = (address: string): Values => ({
  textOf: ({ text }) => text ?? mapText(addressKeys(address)),
  keep: inline,
});

export class SimulatedUnit {
  readonly forecast: UnitForecast;
  readonly #ledgers: LedgerIndex;
  #pod: SimulatedPod;

  /** Starts in the pod that the unit's ledger knows, if there is one. */
  constructor(ledgers: LedgerIndex, app: ApplicationLedger, number: number) {
    const application = applicationKey(app);
    const { pod = 'first pod', startedBoot } = ledgers.unit(application, number)?.told ?? {};
    this.forecast = { application, number, pod: undefined, hooks: [], held: undefined };
    this.#ledgers = ledgers;
    this.#pod = podFor(app, pod, startedBoot);
  }

  isOutdated(app: ApplicationLedger): boolean {
    return this.forecast.pod !== 'deleted' && this.#pod.inputs !== app.accepted.template.inputs;
  }

  /** Lets the old pod run its last hooks, and starts one from the accepted template. */
  replacePod(app: ApplicationLedger, settings: Settings): void {
    this.#pod.terminating = true;
    while (this.step(settings));
    this.#pod = podFor(app, `after ${this.#pod.uid}`);
  }

  /** Makes the unit planner's next move. Gives whether there was one. */
  step(settings: Settings): boolean {
    const context = this.#context(settings);
    if (!context) return false;
    const move = planUnit(context, 0);
    const failure = currentFailure(context.unit, context.facts);
    this.forecast.held = failure && `its failed ${hookName(failure.hook)} hook must pass first`;
    if (move.kind === 'wait' || move.kind === 'exit') return false;
    if (move.kind === 'write') {
      this.#ledgers.apply(move.writes);
      return true;
    }
    const { ticket } = move;
    if (move.kind === 'run' && ticket.task.kind === 'hook') this.forecast.hooks.push(labelOf(ticket.task.hook));
    const { now, address } = settings;
    this.#ledgers.put(commit(this.#ledgers, context, ticket, skipped(now), valuesFor(address), now).unit);
    // Store the application with the commit's outbox applied, as the operator does after a commit.
    this.#ledgers.put(this.#ledgers.application(this.forecast.application) ?? context.app);
    return true;
  }

  #context(settings: Settings): UnitContext | undefined {
    const ledgers = this.#ledgers;
    const { application, number } = this.forecast;
    const [app, unit] = [ledgers.application(application), ledgers.unit(application, number)];
    if (!app || !unit || app.gone || !app.roster[number]) return undefined;
    const { uid, boot, charm, terminating } = this.#pod;
    const { told } = unit;
    const isStarted = told.pod === uid && told.startedBoot !== undefined && !told.stopped;
    const container = Object.keys(charm.containers).find((name) => isStarted && !told.workloads.includes(name));
    const facts = factsFor(ledgers, app, unit, {
      ...{ ...settings, pod: uid, boot, charm, terminating, retryHooks: false, firstRetryMs: 0, loading: [] },
      edits: acceptedRevision(app).edits?.digest,
      workloadEvent: container ? { kind: 'pebble-ready', id: container, container } : undefined,
    });
    return { ledgers, app, unit, facts: { ...facts, action: undefined } };
  }
}
