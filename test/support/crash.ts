// Operations, interrupted at a chosen API write and compared with an undisturbed run. They come in cycles that end
// where they began, so that one set of pods serves many runs.
import { expect } from 'vitest';
import { apiVersion, labels, unitName } from '../../src/api/names.ts';
import { verdictOf } from '../../src/api/verdict.ts';
import * as resources from '../../src/kube/resources.ts';
import { readLedger } from '../../src/lifecycle/ledger/format.ts';
import type { Ledger } from '../../src/lifecycle/ledger/ledger.ts';
import { kube, until } from './cluster.ts';
import type { Call } from './director.ts';
import type { FaultProxy } from './fault-proxy.ts';
import { checkHookOrder } from './hook-order.ts';
import { sql, type TestModel, web, withStore } from './model.ts';
import { type OperatorProcess, Shard } from './operator.ts';
import { discard, inventory, volumesOf } from './storage.ts';

const { applications, claims, events, models, relations, secrets, statefulSets, units, volumes } = resources;

export const faults = {
  'killed after the reply': { reply: 'delivered', kill: true },
  'killed with the reply lost': { reply: 'lost', kill: true },
  'running on with the reply lost': { reply: 'lost', kill: false },
} as const;

export interface Point {
  fault: keyof typeof faults;
  /** Counted from 1, from the start of the operation. */
  write: number;
}

export interface Cycle {
  name: string;
  prepare(lane: Lane): Promise<unknown>;
  /** Each starts its work, and need not wait for it. */
  operations: Record<string, (lane: Lane) => Promise<unknown>>;
  reset?(lane: Lane): Promise<unknown>;
}

/** What an operation led to, with what differs from run to run taken out. */
interface Outcome {
  writes: number;
  state: unknown;
}

export type Baseline = Record<string, Outcome>;

const modelSpec = { updateStatusInterval: '24h', removal: { storage: 'Destroy' } };
const theRelation = (model: TestModel) => model.relation('web-db', ['web', 'sql']);

export const cycles: Cycle[] = [
  {
    name: 'deploy and destroy',
    prepare: ({ model }) => model.remove(models, model.name),
    operations: {
      deploy: ({ model, shard }) =>
        model.apply(
          {
            apiVersion,
            kind: 'Model',
            metadata: { name: model.name, labels: { [labels.operator]: shard.name } },
            spec: modelSpec,
          },
          model.application('web', withStore(web)),
          model.application('sql', sql, { scale: 0 }),
          theRelation(model),
        ),
      destroy: ({ model }) => model.remove(models, model.name),
    },
  },
  {
    name: 'relate, scale and resize',
    prepare: ({ model }) => model.apply(model.application('web', withStore(web)), model.application('sql', sql)),
    operations: {
      'scale up': ({ model }) => model.change('web', { scale: 2 }),
      relate: ({ model }) => model.apply(theRelation(model)),
      'scale down': ({ model }) => model.change('web', { scale: 1 }),
      resize: (lane) => lane.model.change('web', { storage: { data: { size: `${++lane.gibibytes}Gi` } } }),
      unrelate: ({ model }) => model.remove(relations, 'web-db'),
    },
    // So that the next scale-up has a new volume to retain.
    async reset({ model }) {
      const [[, claim], [, volume]] = [await model.list(claims), await volumesOf(model, 'web')];
      await model.remove(claims, claim.metadata.name);
      await model.gone(claims, claim.metadata.name);
      await discard([volume])[Symbol.asyncDispose]();
      await model.gone(volumes, volume);
    },
  },
];

/** Only `npm run test:crash` runs it. */
export const userSecretCycle: Cycle = {
  name: 'grant and revoke',
  prepare: ({ model }) => model.apply(model.application('web', web)),
  operations: {
    async grant({ model }) {
      await model.apply(model.readableSecret('admin', { password: 'first' }));
      await model.change('web', { configFrom: { title: { secretName: 'admin' } } });
    },
    async revoke(lane) {
      await lane.model.change('web', { configFrom: null });
      await lane.model.remove(secrets, 'admin');
      // The copy is swept away a little later. The inline charm and its own secret stay.
      const values = async () =>
        (await lane.model.state(lane.shard.stateNamespace)).filter((name) => name.startsWith('value.'));
      await until(async () => expect(await values()).toHaveLength(2));
    },
  },
};

/** Each hook counts itself in the unit's state, so a lost commit shows in the next hook. */
function direct(model: TestModel): void {
  model.on('*', /./, 'count=$(state-get count); note count "$((count + 0))"; state-set count=$((count + 1))');
  model.on('*', 'db-relation-created', 'relation-set hello=there');
  model.on(
    'web',
    'leader-elected',
    'secret-add key=value; leader-set led=yes; relation-set -r "$(relation-ids cluster)" --app led=yes',
  );
}

/** A further `changed` depends on who wrote first, so each counts once. */
function hooksOf(calls: Call[]): string[] {
  const all = calls.map(({ unit, label }) => `${unit} ${label}`);
  return all.filter((hook, index) => !hook.includes('relation-changed') || all.indexOf(hook) === index).sort();
}

function essenceOf(ledger: Ledger): unknown {
  if (ledger.kind === 'model') return ledger.relations.map((record) => [record.interface, record.dying]).sort();
  if (ledger.kind === 'unit') {
    const { dead, failure, told } = ledger;
    const members = Object.values(told.relations).map((relation) => Object.keys(relation.members).sort());
    return { dead, failure, started: told.started, stores: told.stores, members: members.sort() };
  }
  const { leader, term, removal, recreation, storageIds, leaderSettings, bags } = ledger;
  return {
    ...{ leader, term, removal, recreation, leaderSettings, bags },
    stores: storageIds.filter((id) => id.endsWith('/0')),
    roster: Object.keys(ledger.roster),
    secrets: Object.keys(ledger.secrets).length,
  };
}

/** An operator behind a proxy, and one model. Lanes share nothing, so they can run side by side. */
export class Lane implements AsyncDisposable {
  gibibytes = 1;
  readonly shard: Shard;
  readonly model: TestModel;
  readonly #cycle: Cycle;
  readonly #proxy: FaultProxy;
  readonly #operators: OperatorProcess[] = [];

  static async open(cycle: Cycle): Promise<Lane> {
    const shard = await Shard.create();
    const lane = new Lane(cycle, shard, await shard.newProxy(), await shard.newModel(modelSpec));
    try {
      await lane.#operators[0].serving;
      await lane.model.ready();
      await cycle.prepare(lane);
      await lane.#settle();
      return lane;
    } catch (error) {
      await shard.destroy();
      throw error;
    }
  }

  private constructor(cycle: Cycle, shard: Shard, proxy: FaultProxy, model: TestModel) {
    this.#cycle = cycle;
    this.shard = shard;
    this.#proxy = proxy;
    this.model = model;
    this.#operators.push(shard.start(proxy));
    direct(model);
  }

  async undisturbed(): Promise<Baseline> {
    const baseline: Baseline = {};
    for (const [name, start] of Object.entries(this.#cycle.operations)) {
      const [writes, calls] = [this.#proxy.writes.length, this.model.calls.length];
      await start(this);
      await this.#settle();
      baseline[name] = { state: await this.#state(calls), writes: this.#proxy.writes.length - writes };
    }
    await this.#cycle.reset?.(this);
    return baseline;
  }

  /** One round of the cycle. Gives the operations that got as far as their point. */
  async disturbed(baseline: Baseline, pointFor: (operation: string) => Point): Promise<string[]> {
    const struck: string[] = [];
    for (const [name, start] of Object.entries(this.#cycle.operations)) {
      const { fault, write } = pointFor(name);
      let where = `${name}, ${fault}, at write ${write}`;
      this.#proxy.afterWrite(write, faults[fault].reply, async (request) => {
        where += ` (${request.verb} ${request.resource} ${request.name ?? ''} ${request.subresource ?? ''})`;
        struck.push(name);
        if (!faults[fault].kill) return;
        await this.#operators.at(-1)?.stop();
        this.#operators.push(this.shard.start(this.#proxy));
      });
      const calls = this.model.calls.length;
      try {
        await start(this);
        await this.#settle();
        await this.#proxy.disarm();
        await this.#operators.at(-1)?.serving;
        await until(async () => expect(await this.#state(calls)).toEqual(baseline[name].state));
        await this.#expectNoHarm();
      } catch (cause) {
        const log = this.#operators.at(-1)?.log.slice(-5);
        throw new Error(`${where} went wrong in ${this.model.name}; the operator last said ${JSON.stringify(log)}`, {
          cause,
        });
      }
    }
    await this.#cycle.reset?.(this);
    return struck;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.shard.destroy();
  }

  async #ledgers(): Promise<Ledger[]> {
    const stored = await kube.list(secrets, {
      namespace: this.shard.stateNamespace,
      labelSelector: `${labels.state}=ledger`,
    });
    return stored.map(readLedger);
  }

  /** Until the operation has made its last write, which is usually a Unit's status. */
  async #settle(): Promise<void> {
    const { model } = this;
    const object = await model.find(models, model.name);
    if (!object || object.metadata.deletionTimestamp) return model.gone(models, model.name);
    await until(async () => {
      await model.ready();
      const shown = await model.list(units);
      expect(shown.map(({ metadata }) => metadata.name)).toEqual(Object.keys(await model.podUids()));
      const ledgers = (await this.#ledgers()).filter((ledger) => ledger.kind === 'unit');
      // The ledger of a unit that has left is swept away a little later.
      expect(shown.map(({ status }) => status?.history)).toEqual(ledgers.map(({ history }) => history));
      expect(shown.map((unit) => verdictOf(unit).kind)).toEqual(shown.map(() => 'ready'));
    });
  }

  async #state(callsBefore: number): Promise<unknown> {
    const { model, shard } = this;
    const [objects, ledgers, sets, ownClaims, apps] = await Promise.all([
      inventory(model, shard.stateNamespace),
      this.#ledgers(),
      model.list(statefulSets),
      model.list(claims),
      model.list(applications),
    ]);
    const state = {
      hooks: hooksOf(model.calls.slice(callsBefore)),
      objects,
      ledgers: ledgers.map(essenceOf),
      sets: sets.map(({ spec }) => [spec?.replicas, spec?.volumeClaimTemplates?.map((claim) => claim.spec?.resources)]),
      claims: ownClaims.map(({ spec }) => spec?.resources),
      statuses: apps.map(({ status }) => [status?.replicas, status?.leader, status?.volumes, status?.operation]),
    };
    const text = JSON.stringify(state)
      .replaceAll(model.name, 'MODEL')
      .replaceAll(`"${this.gibibytes}Gi"`, '"SIZE"')
      .replace(/\b[0-9a-f]{8,}\b/g, 'ID');
    const plain = JSON.parse(text);
    return { ...plain, objects: plain.objects.sort() };
  }

  async #expectNoHarm(): Promise<void> {
    const { model } = this;
    checkHookOrder(model.calls, { committed: true });
    const committed = new Map<string, number>();
    for (const { unit, hook, notes } of model.calls) {
      const count = hook === 'install' ? 0 : (committed.get(unit) ?? 0);
      expect(Number(notes.count), `the commits that ${unit} saw in ${hook}`).toBe(count);
      committed.set(unit, count + 1);
    }
    for (const ledger of await this.#ledgers()) {
      if (ledger.kind !== 'unit') continue;
      const unit = unitName(ledger.application.split('.')[1], ledger.number);
      expect(ledger.seq, `the commits of ${unit}`).toBe(committed.get(unit));
    }
    const ours = (await model.list(events)).filter(({ involvedObject }) => involvedObject.apiVersion === apiVersion);
    expect(ours.filter(({ type }) => type === 'Warning').map(({ message }) => message)).toEqual([]);
    expect(JSON.stringify(this.#operators.flatMap(({ log }) => log))).not.toContain('already exists');
  }
}
