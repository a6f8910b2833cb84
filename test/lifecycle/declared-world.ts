// A world whose ledgers come from specs, as a user declares them: the spec and removal planners join in, there is a
// second model, and ledgers can be lost.
import { applicationSpec } from '../../src/api/application.ts';
import { modelSpec } from '../../src/api/model.ts';
import { Refusal } from '../../src/api/verdict.ts';
import type { Charm } from '../../src/charm/charm.ts';
import { patched } from '../../src/cli/manifests/merge-patch.ts';
import { type ApplicationLedger, applicationKey, type Ledger } from '../../src/lifecycle/ledger/ledger.ts';
import { emptyValue, inlineValues } from '../../src/lifecycle/ledger/values.ts';
import { planRemoval, type RemovalWrite } from '../../src/lifecycle/removal/plan.ts';
import { removalPolicy } from '../../src/lifecycle/removal/policy.ts';
import { afterMove, unitsLeft } from '../../src/lifecycle/removal/progress.ts';
import { endWithoutHooks, leaversOf } from '../../src/lifecycle/scaling/plan.ts';
import { claimName } from '../../src/workload/objects/names.ts';
import { identify, planRefused, planSpec } from '../../src/workload/spec/plan.ts';
import { releasedMetadata, volumeOwnership } from '../../src/workload/volumes/ownership.ts';
import { planVolume } from '../../src/workload/volumes/plan.ts';
import { slotsInUse, withFirstRecords } from '../../src/workload/volumes/records.ts';
import { storageLeft } from '../../src/workload/volumes/remains.ts';
import { World } from './world.ts';

const images = {
  ...{ agentImage: 'agent', architecture: 'amd64', mirrors: {}, pullSecrets: [] },
  charmBases: { default: 'base', images: {}, holdingNode: [] },
};
const model = { spec: modelSpec.parse({}) };

export class DeclaredWorld extends World {
  /** The Application objects, by name. */
  readonly objects = new Map();
  /** The PersistentVolumes, by name. Claims are left out. */
  readonly volumes = new Map();
  readonly #charms: Record<string, Charm>;
  #lost: Ledger[] = [];
  #made = 0;

  constructor(charms: Record<string, Charm>) {
    super({});
    this.#charms = charms;
    this.ledgers.put({ kind: 'model', name: 'far', uuid: 'far-uuid', nextRelationId: 100, relations: [] });
  }

  modelOf(name: string) {
    return name === 'guest' ? 'far' : 'm';
  }

  policyOf(name: string) {
    return removalPolicy(this.objects.get(name)?.spec.removal, undefined);
  }

  /** Applies the Application with these fields changed, or makes it. */
  accept(name: string, changes: object) {
    const metadata = { name, namespace: this.modelOf(name), uid: `uid${this.#made++}` };
    const before = this.objects.get(name) ?? { metadata, spec: { charm: { charmhub: { name } }, scale: 0 } };
    this.objects.set(name, { ...before, spec: applicationSpec.parse({ ...before.spec, ...changes }) });
  }

  delete(name: string) {
    const object = this.objects.get(name);
    if (object) object.metadata.deletionTimestamp = 'now';
  }

  lose(index: number) {
    const { ledgers } = this;
    const all = ledgers
      .models()
      .flatMap((one) => [one, ...ledgers.applicationsIn(one.name), ...ledgers.unitsIn(one.name)]);
    const ledger = all[index % all.length];
    if (!ledger) return;
    ledgers.drop(ledger);
    this.#lost.push(ledger);
  }

  /** As a restore does, it leaves alone a ledger that has been written since. */
  putBack() {
    for (const ledger of this.#lost.splice(0).reverse()) {
      if (ledger.kind !== 'unit' || !this.ledgers.unit(ledger.application, ledger.number)) this.ledgers.put(ledger);
    }
  }

  reconcile(name: string) {
    const object = this.objects.get(name);
    const isLost = this.#lost.some((ledger) => ledger.kind === 'application' && ledger.name === name);
    if (!object || isLost) return;
    if (object.metadata.deletionTimestamp && this.#tearDown(name)) return void this.objects.delete(name);
    if (!this.ledgers.model(this.modelOf(name)) || (this.app(name)?.removal?.step ?? 'units') !== 'units') return;
    this.#acceptSpec(object);
    if (!this.app(name)) return;
    super.reconcile(name);
    this.#attachVolumes(this.app(name));
  }

  #acceptSpec(object) {
    const { ledgers, now } = this;
    const { name, namespace } = object.metadata;
    const inputs = {
      ...{ ledgers, object, model, now, images, kubernetes: '1.34.0', passedOn: [], newTicketKey: () => 'key' },
      modelUuid: ledgers.model(namespace).uuid,
      revision: { charm: this.#charms[name], source: '', archive: { stored: emptyValue }, resources: {} },
      sources: { values: {}, granted: [] },
      readable: () => undefined,
      volumes: [...this.volumes.values()].filter(({ metadata }) => metadata.name.startsWith(name)),
    };
    try {
      this.apply(planSpec(inputs, identify(inputs), inlineValues).writes);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this.app(name)) this.write(this.app(name), planRefused(this.app(name), inputs));
    }
  }

  #attachVolumes(app: ApplicationLedger) {
    const marked = [];
    for (const slot of slotsInUse(app)) {
      const move = planVolume({ ...slot, app, claim: undefined, volumes: [...this.volumes.values()] });
      if (move.kind === 'hold') throw new Error(move.verdict.message);
      const claimRef = { namespace: app.model, name: claimName(app, slot.store, slot.unit) };
      const volume = patched(move.volume ?? { metadata: { name: `${app.name}-volume${this.#made++}` } }, {
        metadata: volumeOwnership(app, slot),
        spec: { claimRef, persistentVolumeReclaimPolicy: 'Retain' },
      });
      this.volumes.set(volume.metadata.name, volume);
      marked.push(volume);
    }
    this.write(app, withFirstRecords(app, marked));
  }

  /** Gives whether nothing is left. */
  #tearDown(name: string): boolean {
    const { ledgers, now } = this;
    for (let app = this.app(name); app; app = this.app(name)) {
      const pods = [...this.agents].filter(([, agent]) => agent.application === name).map(([name]) => ({ name }));
      const storage = storageLeft(app, [], [...this.volumes.values()]);
      const remains = { units: unitsLeft(ledgers, app), statefulSet: false, pods, objects: [], ...storage };
      const policy = this.policyOf(name);
      const move = planRemoval({ progress: app.removal, policy, namespaceTerminating: false, remains, now });
      for (const write of move.writes ?? []) this.#perform(app, write);
      if (move.kind === 'undecided' || (move.kind === 'wait' && move.writes.length === 0)) return false;
      if (move.kind !== 'wait') this.write(app, afterMove(app, move, policy, now));
    }
    return true;
  }

  #perform(app: ApplicationLedger, write: RemovalWrite) {
    if (write.kind === 'delete-pod') this.agents.delete(write.name);
    else if (write.kind === 'destroy-volume') this.volumes.delete(write.name);
    else if (write.kind === 'release-volume')
      this.volumes.set(write.name, patched(this.volumes.get(write.name), { metadata: releasedMetadata(app) }));
    else if (write.kind === 'abandon-units') {
      const leavers = leaversOf(this.ledgers, app, this.now);
      for (const { number } of leavers) this.noteAbandoned(app, number);
      this.apply(endWithoutHooks(this.ledgers, leavers));
    } else throw new Error(`${applicationKey(app)} has nothing for ${write.kind}`);
  }
}
