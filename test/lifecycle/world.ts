// A model in memory, moved one step at a time by the operator's own decisions, so that a test chooses the interleaving.
import type { Relation } from '../../src/api/relation.ts';
import type { Charm } from '../../src/charm/charm.ts';
import { commit, type Ending, skipped } from '../../src/lifecycle/hooks/commit.ts';
import { factsFor } from '../../src/lifecycle/hooks/facts.ts';
import type { Task, Ticket } from '../../src/lifecycle/hooks/hook.ts';
import { environmentFor, snapshotFor, type UnitContext } from '../../src/lifecycle/hooks/job.ts';
import { leaderMove, leaderSilenceMs, withLeader } from '../../src/lifecycle/hooks/leadership.ts';
import { nextStep, seenBy } from '../../src/lifecycle/hooks/scheduler.ts';
import { type ApplicationLedger, acceptedRevision, applicationKey } from '../../src/lifecycle/ledger/ledger.ts';
import { LedgerIndex } from '../../src/lifecycle/ledger/ledger-index.ts';
import { emptyValue, inline, type Values } from '../../src/lifecycle/ledger/values.ts';
import { planRelations } from '../../src/lifecycle/relations/plan.ts';
import { settleScope } from '../../src/lifecycle/relations/scope.ts';
import { removalPolicy } from '../../src/lifecycle/removal/policy.ts';
import * as roster from '../../src/lifecycle/scaling/roster.ts';
import type { Snapshot } from '../../src/protocol/job.ts';
import type { Effects } from '../../src/protocol/requests.ts';

export interface Job {
  unit: string;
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

const policy = removalPolicy(undefined, undefined);
const values: Values = { textOf: ({ text = '{}' }) => text, keep: inline };

export class World {
  readonly ledgers = new LedgerIndex();
  readonly agents = new Map<string, Agent>();
  readonly relations = new Map<string, Relation>();
  /** Every hook that has committed, in order. */
  readonly committed: Job[] = [];
  now = 1_000_000;
  /** Counts ledger writes. */
  writes = 0;
  #ids = 0;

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

  app(name: string) {
    return this.ledgers.named('m', name) as ApplicationLedger;
  }

  accept(name: string, changes: Partial<ApplicationLedger['accepted']>) {
    const app = this.app(name);
    this.#write(app, { ...app, accepted: { ...app.accepted, ...changes } });
  }

  relate(name: string, endpoints: string[]) {
    this.relations.set(name, { metadata: { name, namespace: 'm' }, spec: { endpoints } } as Relation);
  }

  /** One pass of the Application reconciler, with a StatefulSet that follows at once. */
  reconcile(name: string) {
    const key = applicationKey(this.app(name));
    const update = (change: (app: ApplicationLedger) => ApplicationLedger) =>
      this.#write(this.app(name), change(this.app(name)));
    update((app) => roster.markLeavers(app, app.accepted.scale, policy, this.now));
    const dying = roster.dyingNumbers(this.app(name));
    for (const unit of this.ledgers.units(key)) {
      const busy = this.agents.get(`${name}/${unit.number}`)?.running !== undefined;
      if (roster.endWithoutHooks(this.app(name), { unit, busy }, policy, this.now))
        this.#write(unit, roster.asDead(unit));
    }
    if (dying.length > 0 && dying.every((number) => this.ledgers.unit(key, number)?.dead)) {
      for (const number of dying) this.agents.delete(`${name}/${number}`);
      update(roster.withoutLeavers);
    }
    for (const number of roster.missingNumbers(this.app(name))) {
      const unit = roster.newUnit(this.app(name), number, this.ledgers.unit(key, number), this.now);
      this.#write(undefined, unit);
      update((app) => roster.withMembers(app, [unit]));
      this.replacePod({ application: name, number });
    }
  }

  planRelations() {
    const { ledgers, now } = this;
    const [ledger] = ledgers.models();
    const world = { ledgers, now, absence: () => 'missing' as const, closed: false, namespaceTerminating: false };
    const objects = [...this.relations.values()];
    this.#write(ledger, planRelations({ ...world, ledger, objects, removal: undefined }).ledger);
  }

  /** Whatever the old pod was running is lost. */
  replacePod({ application, number }: Pick<Agent, 'application' | 'number'>) {
    const ids = { pod: `pod${this.#ids++}`, boot: `boot${this.#ids++}` };
    this.agents.set(`${application}/${number}`, { application, number, ...ids });
  }

  restartAgent(agent: Agent) {
    Object.assign(agent, { boot: `boot${this.#ids++}`, running: undefined });
  }

  context(agent: Agent): UnitContext {
    const { ledgers, now } = this;
    const app = this.app(agent.application);
    const unit = ledgers.unit(applicationKey(app), agent.number) as UnitContext['unit'];
    const settings = { address: '10.0.0.1', removal: policy, retryHooks: true, loading: [] };
    const around = { ...agent, ...settings, now, charm: acceptedRevision(app).charm };
    return { ledgers, app, unit, facts: factsFor(ledgers, app, unit, around) };
  }

  /** An idle agent asks for work. Gives the time to come again, if only time can bring a job. */
  ask(agent: Agent, { leaderIsSilent = false } = {}): number | undefined {
    while (!agent.running) {
      const context = this.context(agent);
      const { app, unit, facts } = context;
      const move = leaderMove(app, unit, leaderIsSilent ? leaderSilenceMs : 0).kind;
      if (move === 'resign' || (move === 'take' && !agent.terminating)) {
        const old = move === 'take' && app.leader && this.ledgers.unit(unit.application, app.leader.unit);
        if (old && old !== unit) this.#write(old, { ...old, revokedTerm: app.term });
        this.#write(app, withLeader(app, move === 'take' ? unit : undefined));
        continue;
      }
      if (this.#write(unit, settleScope(this.ledgers, unit, facts))) continue;
      const step = nextStep(unit, facts);
      if (step.kind === 'wait') return step.until;
      if (step.kind === 'exit') return void this.replacePod(agent);
      agent.running = jobFor(context, step.kind === 'skip' ? { kind: 'hook', hook: step.hook } : step);
      if (step.kind === 'skip') this.#commit(agent, skipped(this.now));
    }
    return undefined;
  }

  /** Ends the running hook. Says whether it committed. */
  finish(agent: Agent, outcome: Ending['outcome'], effects: Effects = {}): boolean {
    const exitCode = outcome === 'failed' ? 1 : undefined;
    return this.#commit(agent, { startedAt: this.now, durationMs: 1, outcome, exitCode, progress: {}, effects });
  }

  skipFailedHook(agent: Agent) {
    const { unit } = this.context(agent);
    if (unit.failure && !agent.running)
      this.#write(unit, { ...unit, failure: { ...unit.failure, resolution: 'skip' } });
  }

  #commit(agent: Agent, ending: Ending): boolean {
    const job = agent.running as Job;
    const before = this.context(agent);
    const { unit, refused } = commit(this.ledgers, before, job.ticket, ending, values, this.now);
    agent.running = undefined;
    this.#write(before.unit, unit);
    if (this.ledgers.isBehind(unit.application)) this.#write(undefined, this.app(agent.application));
    const committed = ending.outcome === 'succeeded' && !refused;
    if (committed) this.committed.push(job);
    return committed;
  }

  #write<T extends Parameters<LedgerIndex['put']>[0]>(before: T | undefined, after: T): boolean {
    if (before === after) return false;
    this.ledgers.put(after);
    this.writes++;
    return true;
  }
}

function jobFor(context: UnitContext, task: Task): Job {
  const env = environmentFor(context, task);
  const { incarnation, seq } = context.unit;
  return {
    unit: env.JUJU_UNIT_NAME,
    hook: env.JUJU_HOOK_NAME,
    env,
    snapshot: snapshotFor(context, task) as Snapshot,
    ticket: { incarnation, seq, task, seen: seenBy(task, context.facts) },
  };
}
