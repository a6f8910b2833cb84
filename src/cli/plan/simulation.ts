/**
 * Plays a change through with the operator's scheduler, on a copy of the ledgers, for charms whose hooks all succeed
 * and write nothing. No I/O. It stands in only for Kubernetes, which makes the pods and replaces them one at a time.
 */
import type { StatefulSet } from '../../api/kubernetes.ts';
import type { Charm } from '../../charm/charm.ts';
import { commit, skipped } from '../../lifecycle/hooks/commit.ts';
import { type Facts, factsFor } from '../../lifecycle/hooks/facts.ts';
import { type Hook, hookName } from '../../lifecycle/hooks/hook.ts';
import { leaderMove, withLeader } from '../../lifecycle/hooks/leadership.ts';
import { currentFailure, nextStep, seenBy } from '../../lifecycle/hooks/scheduler.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { inline, mapText } from '../../lifecycle/ledger/values.ts';
import { addressKeys, settleScope } from '../../lifecycle/relations/scope.ts';
import { removalPolicy, startDying } from '../../lifecycle/removal/policy.ts';
import {
  asDead,
  dyingNumbers,
  endWithoutHooks,
  markLeavers,
  missingNumbers,
  newUnit,
  unitNumbers,
  withMembers,
  withoutLeavers,
} from '../../lifecycle/scaling/roster.ts';
import { isPaused } from '../../operator/context.ts';
import { partitionOf } from '../../workload/readiness/pods.ts';
import { admitApplications, type Obstacles, type PlanInput, relate } from './admission.ts';

export interface UnitForecast {
  application: ApplicationKey;
  number: number;
  pod?: 'created' | 'restarted' | 'deleted';
  /** Each with its remote unit, such as `db-relation-joined sql/0`. */
  hooks: string[];
  /** Why it will not get through all that the change calls for. */
  held?: string;
}

interface SimulatedUnit extends UnitForecast {
  uid: string;
  boot: string;
  charm: Charm;
  /** Of the pod template that it was made from. */
  inputs: string;
  terminating?: boolean;
  partitioned?: string;
}

const labelOf = (hook: Hook): string =>
  'unit' in hook && hook.unit ? `${hookName(hook)} ${hook.unit}` : hookName(hook);

export class Simulation {
  readonly #input: PlanInput;
  readonly #sets: StatefulSet[];
  readonly #units = new Map<string, SimulatedUnit>();
  #pods = 0;

  /** Before the change is admitted, since it notes what each pod runs now. */
  constructor(input: PlanInput, sets: StatefulSet[]) {
    this.#input = input;
    this.#sets = sets;
    for (const app of this.#applications()) {
      for (const number of unitNumbers(app)) {
        const { pod: uid, startedBoot: boot = 'boot' } = input.ledgers.unit(applicationKey(app), number)?.told ?? {};
        Object.assign(this.#newPod(app, number), uid && { uid, boot });
      }
    }
  }

  play(obstacles: Obstacles): UnitForecast[] {
    this.#settle(obstacles);
    // A spec that had to wait for a relation to end may be taken now.
    admitApplications(this.#input, obstacles);
    this.#settle(obstacles);
    for (const simulated of [...this.#units.values()].sort((a, b) => b.number - a.number))
      this.#roll(simulated, obstacles);
    return [...this.#units.values()]
      .map(({ application, number, pod, hooks, partitioned, held = partitioned }) => ({
        application,
        number,
        pod,
        hooks,
        held,
      }))
      .filter(({ pod, hooks, held }) => pod || held || hooks.length > 0);
  }

  #applications(): ApplicationLedger[] {
    const { ledgers } = this.#input;
    return ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name).filter(({ gone }) => !gone));
  }

  #surroundings({ model: namespace, name }: ApplicationLedger) {
    const object = this.#input.world.get('Application', { namespace, name });
    const model = this.#input.world.get('Model', { name: namespace });
    const policy = removalPolicy(object?.spec.removal, model?.spec.removal);
    return { object, policy, paused: isPaused(object) || isPaused(model) };
  }

  #newPod(app: ApplicationLedger, number: number): SimulatedUnit {
    const application = applicationKey(app);
    const uid = `pod ${this.#pods++}`;
    const made = { uid, boot: uid, charm: acceptedRevision(app).charm, inputs: app.accepted.template.inputs };
    const simulated = this.#units.get(`${application}/${number}`) ?? { application, number, hooks: [], ...made };
    this.#units.set(`${application}/${number}`, simulated);
    return Object.assign(simulated, made, { terminating: false });
  }

  #settle(obstacles: Obstacles): void {
    for (let moved = true; moved; ) {
      const scaled = this.#applications().map((app) => this.#scale(app));
      const related = relate(this.#input, obstacles);
      // A leader that leaves has mostly resigned before the others look.
      const isLeaving = ({ pod }: SimulatedUnit) => Number(pod === 'deleted');
      const units = [...this.#units.values()].sort((a, b) => isLeaving(b) - isLeaving(a));
      const turns = units.map((simulated) => this.#step(simulated));
      moved = related || [...scaled, ...turns].includes(true);
    }
  }

  #scale(before: ApplicationLedger): boolean {
    const { ledgers, now } = this.#input;
    const { object, policy, paused } = this.#surroundings(before);
    const key = applicationKey(before);
    if (paused) return false;

    const removal =
      before.removal ??
      (object?.metadata.deletionTimestamp
        ? { ...startDying(policy, now), step: 'units' as const, stepSince: now }
        : undefined);
    let app = markLeavers(
      removal === before.removal ? before : { ...before, removal },
      removal ? 0 : before.accepted.scale,
      policy,
      now,
    );
    const leavers = dyingNumbers(app).flatMap((number) => ledgers.unit(key, number) ?? []);
    const excused = leavers.filter((unit) => endWithoutHooks(app, { unit, busy: false }, policy, now));
    for (const unit of excused) ledgers.put(asDead(unit));
    for (const { number } of leavers) Object.assign(this.#units.get(`${key}/${number}`) ?? {}, { pod: 'deleted' });
    if (leavers.length > 0 && leavers.every(({ dead }) => dead)) app = withoutLeavers(app);

    const fresh = missingNumbers(app).map((number) => newUnit(app, number, ledgers.unit(key, number), now));
    for (const unit of fresh) {
      ledgers.put(unit);
      this.#newPod(app, unit.number).pod = 'created';
    }
    if (fresh.length > 0) app = withMembers(app, fresh);
    ledgers.put(app);
    return app !== before || excused.length > 0;
  }

  #facts(app: ApplicationLedger, unit: UnitLedger, { uid, boot, charm, terminating }: SimulatedUnit): Facts {
    const { object, policy, paused } = this.#surroundings(app);
    const { told } = unit;
    const isStarted = told.pod === uid && told.startedBoot !== undefined && !told.stopped;
    const container = Object.keys(charm.containers).find((name) => isStarted && !told.workloads.includes(name));
    return factsFor(this.#input.ledgers, app, unit, {
      now: this.#input.now,
      pod: uid,
      boot,
      charm,
      address: object?.status?.address ?? '192.0.2.1',
      removal: policy,
      retryHooks: false,
      paused: paused ? 'paused' : undefined,
      loading: [],
      terminating,
      workloadEvent: container ? { kind: 'pebble-ready', id: container, container } : undefined,
    });
  }

  /** One step of one unit, in the order of the operator's own turn. Gives whether anything happened. */
  #step(simulated: SimulatedUnit): boolean {
    const { ledgers, now } = this.#input;
    const [app, unit] = [
      ledgers.application(simulated.application),
      ledgers.unit(simulated.application, simulated.number),
    ];
    if (!app || !unit || !app.roster[unit.number]) return false;
    const facts = { ...this.#facts(app, unit, simulated), action: undefined };

    const move = facts.paused || facts.terminating ? 'stay' : leaderMove(app, unit, 0).kind;
    const settled = settleScope(ledgers, unit, facts);
    if (move !== 'stay' || settled !== unit) {
      ledgers.put(move === 'stay' ? settled : withLeader(app, move === 'take' ? unit : undefined));
      return true;
    }

    const step = nextStep(unit, facts);
    const failure = currentFailure(unit, facts);
    simulated.held = failure && `its failed ${hookName(failure.hook)} hook must pass first`;
    if (step.kind !== 'hook' && step.kind !== 'skip') return false;
    if (step.kind === 'hook') simulated.hooks.push(labelOf(step.hook));
    const task = { kind: 'hook', hook: step.hook } as const;
    const ticket = { incarnation: unit.incarnation, seq: unit.seq, task, seen: seenBy(task, facts) };
    // A databag that is stored apart is taken to hold the unit's address already, as it does unless the charm took it out.
    const values = {
      textOf: ({ text }: { text?: string }) => text ?? mapText(addressKeys(facts.address)),
      keep: inline,
    };
    ledgers.put(commit(ledgers, { app, unit }, ticket, skipped(now), values, now).unit);
    ledgers.put(ledgers.application(simulated.application) ?? app);
    return true;
  }

  #roll(simulated: SimulatedUnit, obstacles: Obstacles): void {
    const app = this.#input.ledgers.application(simulated.application);
    if (!app || simulated.pod === 'deleted' || simulated.inputs === app.accepted.template.inputs) return;
    if (this.#surroundings(app).paused) return;
    const set = this.#sets.find(({ metadata }) => metadata.namespace === app.model && metadata.name === app.name);
    if (set && simulated.number < partitionOf(set)) {
      simulated.partitioned = `its pod restarts only once the charm lowers the partition from ${partitionOf(set)}`;
      return;
    }
    simulated.terminating = true;
    while (this.#step(simulated));
    this.#newPod(app, simulated.number).pod ??= 'restarted';
    this.#settle(obstacles);
  }
}
