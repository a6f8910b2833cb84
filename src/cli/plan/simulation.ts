/**
 * Plays a change through with the operator's own planners, on a copy of the ledgers. No I/O. It stands in only for
 * Kubernetes, which here does at once whatever it is asked.
 */
import type { Claim, StatefulSet, Volume } from '../../api/kubernetes.ts';
import { isPaused } from '../../api/paused.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  splitKey,
} from '../../lifecycle/ledger/ledger.ts';
import { planRemoval, type RemovalWrite } from '../../lifecycle/removal/plan.ts';
import { removalPolicy } from '../../lifecycle/removal/policy.ts';
import { afterMove, unitsLeft } from '../../lifecycle/removal/progress.ts';
import { endWithoutHooks, leaversOf, planScale } from '../../lifecycle/scaling/plan.ts';
import { dyingNumbers, unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { rolloutOrder } from '../../workload/readiness/rollout.ts';
import { releasedMetadata } from '../../workload/volumes/ownership.ts';
import { storageLeft } from '../../workload/volumes/remains.ts';
import { patched } from '../manifests/merge-patch.ts';
import { admitApplications, type Obstacles, type PlanInput, relate } from './admission.ts';
import { type Settings, SimulatedUnit, type UnitForecast } from './simulated-unit.ts';
import { importObstacles } from './volumes.ts';

export class Simulation {
  /** The applications whose removal waits for a storage decision. */
  readonly undecided = new Set<ApplicationKey>();
  readonly #input: PlanInput;
  readonly #sets: StatefulSet[];
  #claims: Claim[];
  readonly #units = new Map<string, SimulatedUnit>();

  /** Call this before the change is admitted to the ledgers, because it records what each pod runs now. */
  constructor(input: PlanInput, sets: StatefulSet[], claims: Claim[]) {
    this.#input = input;
    this.#sets = sets;
    this.#claims = claims;
    for (const app of this.#applications()) for (const number of unitNumbers(app)) this.#addUnit(app, number);
  }

  play(obstacles: Obstacles): UnitForecast[] {
    this.#settle(obstacles);
    // Try the specs again: one that had to wait for a relation to end may be accepted now.
    admitApplications(this.#input, obstacles);
    this.#settle(obstacles);
    const held = new Map(this.#applications().flatMap((app) => this.#roll(app, obstacles)));
    return [...this.#units.values()]
      .map((unit) => ({ ...unit.forecast, held: unit.forecast.held ?? held.get(unit) }))
      .filter(({ pod, hooks, held }) => pod || held || hooks.length > 0);
  }

  #applications(): ApplicationLedger[] {
    const { ledgers } = this.#input;
    return ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name).filter(({ gone }) => !gone));
  }

  #objectsOf({ model: namespace, name }: Pick<ApplicationLedger, 'model' | 'name'>) {
    const { world } = this.#input;
    return { object: world.get('Application', { namespace, name }), model: world.get('Model', { name: namespace }) };
  }

  #settings(app: Pick<ApplicationLedger, 'model' | 'name'>): Settings {
    const { object, model } = this.#objectsOf(app);
    return {
      now: this.#input.now,
      address: object?.status?.address ?? '192.0.2.1',
      removal: removalPolicy(object?.spec.removal, model?.spec.removal),
      paused: isPaused(object) || isPaused(model) ? 'paused' : undefined,
    };
  }

  #addUnit(app: ApplicationLedger, number: number): SimulatedUnit {
    const unit = new SimulatedUnit(this.#input.ledgers, app, number);
    const key = `${applicationKey(app)}/${number}`;
    // A name that leaves and comes back in one change is shown once, with the hooks of both units.
    unit.forecast.hooks.push(...(this.#units.get(key)?.forecast.hooks ?? []));
    this.#units.set(key, unit);
    return unit;
  }

  #settle(obstacles: Obstacles): void {
    for (let moved = true; moved; ) {
      const reconciled = this.#applications().map((app) => this.#reconcile(applicationKey(app), obstacles));
      const related = relate(this.#input, obstacles);
      // Step leaving units first. In a cluster, a leaving leader has usually resigned before the others ask for work.
      const isLeaving = ({ forecast }: SimulatedUnit) => Number(forecast.pod === 'deleted');
      const units = [...this.#units.values()].sort((a, b) => isLeaving(b) - isLeaving(a));
      const stepped = units.map((unit) => unit.step(this.#settings(splitKey(unit.forecast.application))));
      moved = related || [...reconciled, ...stepped].includes(true);
    }
  }

  /** One pass of the Application's reconciler. Gives whether anything changed. */
  #reconcile(key: ApplicationKey, obstacles: Obstacles): boolean {
    for (let moves = 0; ; moves++) {
      const app = this.#input.ledgers.application(key);
      if (!app || app.gone) return moves > 0;
      for (const unit of dyingNumbers(app).flatMap((number) => this.#units.get(`${key}/${number}`) ?? []))
        unit.forecast.pod = 'deleted';
      if (!this.#remove(app) && !this.#scale(app, obstacles)) return moves > 0;
    }
  }

  /** Makes the scaling planner's next move. Gives whether there was one. */
  #scale(app: ApplicationLedger, obstacles: Obstacles): boolean {
    const { ledgers, now } = this.#input;
    const { removal: policy, paused } = this.#settings(app);
    if (paused) return false;
    const move = planScale({ ledgers, app, policy, replicas: 0, podUid: () => undefined, isBusy: () => false, now });
    if (move.kind === 'wait') return false;
    const units = move.kind === 'add' ? move.units : [];
    const { object } = this.#objectsOf(app);
    const [refusal] = importObstacles(this.#input, app, this.#claims, units);
    if (refusal && object) obstacles.set(object, refusal);
    if (refusal) return false;
    ledgers.apply(move.writes);
    for (const number of units) this.#addUnit(app, number).forecast.pod = 'created';
    return true;
  }

  /** Makes the removal planner's next move, if the application is being removed. Gives whether it came any further. */
  #remove(app: ApplicationLedger): boolean {
    const { ledgers, now } = this.#input;
    const { object } = this.#objectsOf(app);
    const { removal: policy, paused } = this.#settings(app);
    if (!(app.removal || object?.metadata.deletionTimestamp) || (paused && !policy.force)) return false;
    const storage = storageLeft(app, this.#claims, this.#input.volumes);
    const move = planRemoval({
      ...{ progress: app.removal, policy, namespaceTerminating: false, orphaned: !object, writtenOff: app.writtenOff },
      remains: { units: unitsLeft(ledgers, app), statefulSet: false, pods: [], objects: [], ...storage },
      now,
    });
    if (move.kind === 'undecided') this.undecided.add(applicationKey(app));
    if (move.kind === 'undecided') return false;
    const writes = move.kind === 'store' ? [] : move.writes;
    for (const write of writes) this.#perform(app, write);
    if (move.kind !== 'wait') ledgers.put(afterMove(app, move, policy, now));
    return move.kind !== 'wait' || writes.length > 0;
  }

  #perform(app: ApplicationLedger, write: RemovalWrite): void {
    const { ledgers, volumes, now } = this.#input;
    const isOther = ({ metadata }: Claim | Volume) => !('name' in write) || metadata.name !== write.name;
    const released = { metadata: releasedMetadata(app), status: { phase: 'Released' } };
    if (write.kind === 'abandon-units') ledgers.apply(endWithoutHooks(ledgers, leaversOf(ledgers, app, now)));
    if (write.kind === 'delete-claim') this.#claims = this.#claims.filter(isOther);
    if (write.kind === 'destroy-volume') this.#input.volumes = volumes.filter(isOther);
    if (write.kind === 'release-volume' || write.kind === 'leave-volume')
      this.#input.volumes = volumes.map((volume) => (isOther(volume) ? volume : (patched(volume, released) as Volume)));
  }

  /** Replaces an application's outdated pods, one at a time. Gives the units that it leaves, each with the reason. */
  #roll(app: ApplicationLedger, obstacles: Obstacles): [SimulatedUnit, string | undefined][] {
    const settings = this.#settings(app);
    const set = this.#sets.find(({ metadata }) => metadata.namespace === app.model && metadata.name === app.name);
    if (settings.paused) return [];
    const unitAt = (number: number) => this.#units.get(`${applicationKey(app)}/${number}`) ?? [];
    const outdated = unitNumbers(app)
      .flatMap(unitAt)
      .filter((unit) => unit.isOutdated(app));
    const { order, held } = rolloutOrder(
      app,
      set,
      outdated.map(({ forecast }) => forecast.number),
    );
    for (const unit of order.flatMap(unitAt)) {
      unit.replacePod(app, settings);
      unit.forecast.pod ??= 'restarted';
      this.#settle(obstacles);
    }
    return outdated.filter((unit) => unit.isOutdated(app)).map((unit) => [unit, held]);
  }
}
