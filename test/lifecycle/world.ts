// Models in memory, moved one step at a time by the operator's own planners, so that a test chooses the interleaving.
import type { Relation } from '../../src/api/relation.ts';
import type { Charm } from '../../src/charm/charm.ts';
import { commit, type Ending, skipped } from '../../src/lifecycle/hooks/commit.ts';
import { factsFor } from '../../src/lifecycle/hooks/facts.ts';
import type { Ticket } from '../../src/lifecycle/hooks/hook.ts';
import { environmentFor, snapshotFor, type UnitContext } from '../../src/lifecycle/hooks/job.ts';
import { leaderSilenceMs } from '../../src/lifecycle/hooks/leadership.ts';
import { planUnit } from '../../src/lifecycle/hooks/plan.ts';
import {
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Ledger,
} from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { emptyValue, inlineValues } from '../../src/lifecycle/ledger/values.ts';
import type { LedgerWrite } from '../../src/lifecycle/ledger/writes.ts';
import { planRelations } from '../../src/lifecycle/relations/plan.ts';
import { removalPolicy } from '../../src/lifecycle/removal/policy.ts';
import { planScale, type ScaleMove, type Wait, wantedReplicas } from '../../src/lifecycle/scaling/plan.ts';
import type { Snapshot } from '../../src/protocol/job.ts';
import type { Effects } from '../../src/protocol/requests.ts';

export interface Job {
  unit: string;
  /** The key of its application's ledger. */
  key: string;
  hook: string;
  env: Record<string, string>;
  snapshot: Snapshot;
  ticket: Ticket;
}

export interface Agent {
  application: string;
  number: number;
  pod: string;
  boot: string;
  terminating?: boolean;
  running?: Job;
}

class Killed extends Error {}

/** An application's name is unique over all models. */
export class World {
  readonly ledgers = new LedgerIndex();
  readonly agents = new Map<string, Agent>();
  readonly relations = new Map<string, Relation>();
  /** Every job that an agent was given, and every one that has committed, in order. */
  readonly dispatched: Job[] = [];
  readonly committed: Job[] = [];
  /** What force has stopped waiting for: relations as `MODEL ID`, and units as `KEY/NUMBER#INCARNATION`. */
  readonly abandoned = new Set<string>();
  now = 1_000_000;
  /** Counts ledger writes. */
  writes = 0;
  #lastWrite = Infinity;
  #ids = 0;

  /** Starts with model `m`, and a ledger with no units for each charm. */
  constructor(charms: Record<string, Charm>) {
    this.ledgers.put({ kind: 'model', name: 'm', uuid: 'uuid', nextRelationId: 0, relations: [] });
    for (const [name, charm] of Object.entries(charms)) {
      const storage = Object.fromEntries(Object.keys(charm.storage).map((store) => [store, { bytes: 1 }]));
      const template = { inputs: '', agentImage: '', pod: {} };
      this.ledgers.put({
        ...{ kind: 'application', model: 'm', modelUuid: 'uuid', name, instance: '0', ticketKey: '' },
        accepted: {
          revision: 'r',
          scale: 0,
          config: {},
          trust: 'None',
          clusterRoles: [],
          offers: {},
          storage,
          template,
        },
        revisions: { r: { charm, source: '', archive: { stored: emptyValue }, resources: {} } },
        ...{ roster: {}, storageIds: [], term: 0, bags: {}, secrets: {}, actions: {}, nextActionId: 1, rolled: 0 },
      });
    }
  }

  modelOf(_name: string) {
    return 'm';
  }

  policyOf(_name: string) {
    return removalPolicy(undefined, undefined);
  }

  app(name: string) {
    return this.ledgers.named(this.modelOf(name), name) as ApplicationLedger;
  }

  accept(name: string, changes: Partial<ApplicationLedger['accepted']>) {
    const app = this.app(name);
    this.write(app, { ...app, accepted: { ...app.accepted, ...changes } });
  }

  relate(name: string, endpoints: string[], removal?: object) {
    const namespace = this.modelOf(endpoints[0].split(':')[0]);
    this.relations.set(name, { metadata: { name, namespace }, spec: { endpoints, removal } } as Relation);
  }

  /** Runs `work` as an operator that is killed after this many writes. */
  killedAfter(writes: number, work: () => void) {
    this.#lastWrite = this.writes + writes;
    try {
      work();
    } catch (error) {
      if (!(error instanceof Killed)) throw error;
    } finally {
      this.#lastWrite = Infinity;
    }
  }

  /** One pass of the Application reconciler, with a StatefulSet that follows at once. */
  reconcile(name: string) {
    const { ledgers, now } = this;
    const agent = (number: number) => this.agents.get(`${name}/${number}`);
    for (;;) {
      const app = this.app(name);
      const replicas = this.#followStatefulSet(app);
      const move = planScale({
        ...{ ledgers, app, policy: this.policyOf(name), replicas, now },
        podUid: (number) => agent(number)?.pod,
        isBusy: (number) => agent(number)?.running !== undefined,
      });
      if (move.kind === 'wait' && move.replace.length === 0) return;
      if (move.kind === 'wait') for (const number of move.replace) this.replacePod({ application: name, number });
      else this.#carryOut(app, move);
    }
  }

  #carryOut(app: ApplicationLedger, move: Exclude<ScaleMove, Wait>) {
    for (const number of move.abandoned ?? []) this.noteAbandoned(app, number);
    this.apply(move.writes);
  }

  #followStatefulSet(app: ApplicationLedger): number {
    const replicas = wantedReplicas(this.ledgers, app, this.now);
    for (const [name, { application, number }] of this.agents)
      if (application === app.name && number >= replicas) this.agents.delete(name);
    for (let number = 0; number < replicas; number++)
      if (!this.agents.has(`${app.name}/${number}`)) this.replacePod({ application: app.name, number });
    return replicas;
  }

  noteAbandoned(app: ApplicationLedger, number: number) {
    this.abandoned.add(`${applicationKey(app)}/${number}#${app.roster[number].incarnation}`);
  }

  planRelations() {
    const { ledgers, now } = this;
    const world = { ledgers, now, absence: () => 'missing' as const, closed: false, namespaceTerminating: false };
    for (const ledger of ledgers.models()) {
      const objects = [...this.relations.values()].filter(({ metadata }) => metadata.namespace === ledger.name);
      const plan = planRelations({ ...world, ledger, objects, removal: undefined });
      this.write(ledger, plan.ledger);
      for (const { record } of plan.abandoned) this.abandoned.add(`${ledger.name} ${record.id}`);
    }
  }

  /** Whatever the old pod was running is lost. */
  replacePod({ application, number }: Pick<Agent, 'application' | 'number'>) {
    const ids = { pod: `pod${this.#ids++}`, boot: `boot${this.#ids++}` };
    this.agents.set(`${application}/${number}`, { application, number, ...ids });
  }

  restartAgent(agent: Agent) {
    Object.assign(agent, { boot: `boot${this.#ids++}`, running: undefined });
  }

  /** Whether the operator has all the ledgers that it needs to answer this agent. */
  isServed({ application, number }: Agent): boolean {
    const app = this.app(application);
    const unit = app && this.ledgers.unit(applicationKey(app), number);
    return Boolean(unit && this.ledgers.model(app.model) && unit.incarnation === app.roster[number]?.incarnation);
  }

  context(agent: Agent): UnitContext {
    const { ledgers, now } = this;
    const app = this.app(agent.application);
    const unit = ledgers.unit(applicationKey(app), agent.number) as UnitContext['unit'];
    const settings = {
      address: '10.0.0.1',
      removal: this.policyOf(app.name),
      retryHooks: true,
      firstRetryMs: 5000,
      loading: [],
    };
    const around = { ...agent, ...settings, now, charm: acceptedRevision(app).charm };
    return { ledgers, app, unit, facts: factsFor(ledgers, app, unit, around) };
  }

  /** An idle agent asks for work. Gives the time to come again, if only time can bring a job. */
  ask(agent: Agent, { leaderIsSilent = false } = {}): number | undefined {
    while (!agent.running) {
      const context = this.context(agent);
      // Any other leader was heard just now, so its lease would never lapse.
      const move = planUnit(context, leaderIsSilent ? leaderSilenceMs : -Infinity);
      if (move.kind === 'wait') return move.until;
      if (move.kind === 'exit') return void this.replacePod(agent);
      if (move.kind === 'skip') this.#commit(agent, jobFor(context, move.ticket), skipped(this.now));
      else this.apply(move.writes);
      if (move.kind !== 'run') continue;
      agent.running = jobFor(context, move.ticket);
      this.dispatched.push(agent.running);
    }
    return undefined;
  }

  /** Ends the running job. Says whether it committed. */
  finish(agent: Agent, outcome: Ending['outcome'], effects: Effects = {}): boolean {
    const exitCode = outcome === 'failed' ? 1 : undefined;
    const ending = { startedAt: this.now, durationMs: 1, outcome, exitCode, progress: {}, effects };
    return this.#commit(agent, agent.running as Job, ending);
  }

  skipFailedHook(agent: Agent) {
    const { unit } = this.context(agent);
    if (unit.failure && !agent.running) this.write(unit, { ...unit, failure: { ...unit.failure, resolution: 'skip' } });
  }

  #commit(agent: Agent, job: Job, ending: Ending): boolean {
    const before = this.context(agent);
    // Force has ended the unit in the meantime.
    const isStale = job.ticket.seq !== before.unit.seq;
    const { unit, refused } = commit(this.ledgers, before, job.ticket, ending, inlineValues, this.now);
    if (!isStale) this.write(before.unit, unit);
    agent.running = undefined;
    const committed = ending.outcome === 'succeeded' && !refused && !isStale;
    if (committed) this.committed.push(job);
    if (this.ledgers.isBehind(unit.application)) this.#put(this.app(agent.application));
    return committed;
  }

  apply(writes: LedgerWrite[]) {
    for (const { before, after } of writes) this.write(before, after);
  }

  write<T extends Ledger>(before: T | undefined, after: T) {
    if (before === after) return;
    if (this.writes >= this.#lastWrite) throw new Killed();
    this.#put(after);
  }

  #put(ledger: Ledger) {
    this.ledgers.put(ledger);
    this.writes++;
  }
}

function jobFor(context: UnitContext, ticket: Ticket): Job {
  const env = environmentFor(context, ticket.task);
  const snapshot = snapshotFor(context, ticket.task) as Snapshot;
  return { unit: env.JUJU_UNIT_NAME, key: context.unit.application, hook: env.JUJU_HOOK_NAME, env, snapshot, ticket };
}
