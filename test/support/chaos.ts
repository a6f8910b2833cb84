// Random changes to a model while its operator, its pods and the API server are killed. The seed fixes the steps;
// what they interrupt depends on timing.
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { applications, pods, relations } from '../../src/kube/resources.ts';
import { succeed, until } from './cluster.ts';
import type { Call } from './director.ts';
import { checkHookOrder } from './hook-order.ts';
import { sql, type TestModel, web, withStore } from './model.ts';
import { keepRunning, Replicas } from './replicas.ts';

const charms = { web, sql: withStore({ ...sql, options: web.options }) };
const names = ['web', 'sql'] as const;
type Name = (typeof names)[number];

const changes = ['scale', 'scale', 'config', 'config', 'relate or unrelate', 'refresh', 'write', 'write', 'write'];
const faults = [
  'kill operator',
  'stop operator',
  'kill pod',
  'delete pod',
  'fail hook',
  'kill API server',
  'freeze leader',
];

const aStep = fc.record({
  change: fc.constantFrom(...changes),
  fault: fc.constantFrom(...faults),
  application: fc.constantFrom(...names),
  number: fc.nat(2),
  /** How many hooks may start before the fault strikes. */
  hooks: fc.nat(3),
});
type Step = typeof aStep extends fc.Arbitrary<infer T> ? T : never;

/** Each hook counts itself in its unit's state, and a leader's also in the peer databag. It lingers, to be hit. */
const bookkeeping = `
  [ -e /tmp/pod ] || echo "$EPOCHREALTIME" >/tmp/pod; note pod "$(</tmp/pod)"
  count=$(state-get count); note count "$((count + 0))"; state-set count=$((count + 1))
  note title "$(config-get title)"
  peers=$(relation-ids cluster; relation-ids replicas)
  if [ "$(is-leader)" = True ]; then
    note leads "$EPOCHREALTIME"
    # A peer's \`changed\` that wrote the peer databag would never settle.
    if [[ $peers && $JUJU_HOOK_NAME != *-relation-changed ]]; then
      led=$(relation-get -r "$peers" --app led "\${JUJU_UNIT_NAME%/*}"); note led "$((led + 0))"
      relation-set -r "$peers" --app led=$((led + 1))
    fi
  fi
  sleep 0.0$((RANDOM % 10)); note until "$EPOCHREALTIME"`;

class Chaos {
  readonly #replicas: Replicas;
  readonly #model: TestModel;
  readonly #wanted = { web: { scale: 2, title: 'Blog', revision: 1 }, sql: { scale: 1, title: 'Blog', revision: 1 } };
  /** The keys that `juju-exec` reported as committed to an application's peer databag, and as its secrets. */
  readonly #written: Record<Name, string[]> = { web: [], sql: [] };
  readonly #struckPods: (string | undefined)[] = [];
  #isRelated = true;
  #count = 0;

  constructor(replicas: Replicas, model: TestModel) {
    this.#replicas = replicas;
    this.#model = model;
    model.on('*', /./, bookkeeping);
    model.on('*', 'db-relation-created', 'relation-set from="$JUJU_UNIT_NAME"');
  }

  async deploy(): Promise<void> {
    for (const name of names) await this.#apply(name);
    await this.#model.apply(this.#model.relation('web-db', ['web', 'sql']));
    await this.#model.ready();
    for (const name of names) await this.#write(name);
    expect(Object.values(this.#written).flat()).toHaveLength(names.length);
  }

  async take(step: Step): Promise<void> {
    const model = this.#model;
    const calls = model.calls.length;
    await this.#change(step);
    await until(async () => {
      if (model.calls.length >= calls + step.hooks) return;
      for (const name of names) expect((await model.verdict(applications, name)).kind).toBe('ready');
    });
    await this.#strike(step);
  }

  async check(): Promise<string> {
    const model = this.#model;
    // Ready must be said after the last fault, so it is asked of a new generation.
    for (const name of names) await this.#change({ change: 'config', application: name, number: 0 });
    await until(async () => {
      expect(Object.values(await model.podUids()).filter((uid) => this.#struckPods.includes(uid))).toEqual([]);
    });
    await model.ready();
    checkHookOrder(model.calls);
    for (const name of names) {
      const calls = model.calls.filter(({ unit }) => unit.startsWith(`${name}/`));
      expectOneLeaderAtATime(calls);
      expectEveryCommitCounted(calls);
      await this.#expectSettled(name);
    }
    const elections = model.calls.filter(({ hook }) => hook === 'leader-elected').length;
    return `${model.calls.length} hooks, ${elections} elections, ${Object.values(this.#written).flat().length} acknowledged writes`;
  }

  #apply(name: Name): Promise<void> {
    const { scale, title, revision } = this.#wanted[name];
    return this.#model.apply(
      this.#model.application(name, { ...charms[name], revision }, { scale, config: { title } }),
    );
  }

  async #change({ change, application, number }: Omit<Step, 'fault' | 'hooks'>): Promise<void> {
    const [model, wanted] = [this.#model, this.#wanted[application]];
    if (change === 'write') return this.#write(application);
    if (change === 'relate or unrelate') {
      this.#isRelated = !this.#isRelated;
      if (!this.#isRelated) return model.remove(relations, 'web-db');
      await model.gone(relations, 'web-db');
      return model.apply(model.relation('web-db', ['web', 'sql']));
    }
    if (change === 'scale') wanted.scale = number + 1;
    if (change === 'config') wanted.title = `Title ${++this.#count}`;
    if (change === 'refresh') wanted.revision++;
    await this.#apply(application);
  }

  /** It may well fail, in a pod that is going. Only a success is a promise. */
  async #write(name: Name): Promise<void> {
    const key = `key${++this.#count}`;
    const peers = name === 'web' ? 'cluster' : 'replicas';
    const script = `relation-set -r "$(relation-ids ${peers})" --app ${key}=kept && secret-add --label ${key} value=kept`;
    const ran = await this.#model.tryExec(await this.#model.leader(name), script).catch(() => undefined);
    if (ran?.code === 0) this.#written[name].push(key);
  }

  async #strike({ fault, application, number }: Step): Promise<void> {
    const model = this.#model;
    if (fault.endsWith('operator')) {
      const active = await this.#replicas.active();
      await active.process.stop(fault === 'kill operator' ? 'SIGKILL' : 'SIGTERM');
    } else if (fault.endsWith('pod')) {
      const name = `${application}-${number % this.#wanted[application].scale}`;
      this.#struckPods.push((await model.podUids())[name]);
      await model.remove(pods, name, { gracePeriodSeconds: fault === 'kill pod' ? 0 : undefined });
    } else if (fault === 'freeze leader') {
      if (this.#wanted[application].scale > 1) await this.#freezeLeader(application);
    } else if (fault === 'fail hook') {
      const forget = model.on(application, /./, () => {
        forget();
        return 'note failed yes; exit 1';
      });
    } else {
      await succeed('node', [join(import.meta.dirname, '../../scripts/cluster/main.ts'), 'restart-api']);
    }
  }

  /** Until another unit leads, or its pod is replaced. It then goes on with whatever it was doing. */
  async #freezeLeader(name: Name): Promise<void> {
    const model = this.#model;
    const leader = await model.leader(name);
    const podUid = async () => (await model.podUids())[leader.replace('/', '-')];
    const signal = (which: string) =>
      model.inPod(leader, ['pkill', which, '-P', '1', '-f', 'agent.cjs']).catch(() => undefined);
    const pod = await podUid();
    if ((await signal('-STOP'))?.code !== 0) return;
    await until(async () => expect((await model.leader(name)) !== leader || (await podUid()) !== pod).toBe(true));
    const latest = model.calls.findLast(({ unit }) => unit === leader);
    if (latest) latest.notes.frozen = 'yes';
    await signal('-CONT');
  }

  async #expectSettled(name: Name): Promise<void> {
    const [model, wanted] = [this.#model, this.#wanted[name]];
    const unitsOf = (application: Name) =>
      Array.from({ length: this.#wanted[application].scale }, (_, number) => `${application}/${number}`);
    const peers = name === 'web' ? 'cluster' : 'replicas';
    const remotes = this.#isRelated ? unitsOf(name === 'web' ? 'sql' : 'web') : [];
    const running = Object.keys(await model.podUids()).filter((pod) => pod.startsWith(name));
    expect(running).toEqual(unitsOf(name).map((unit) => unit.replace('/', '-')));

    const leading: string[] = [];
    for (const unit of unitsOf(name)) {
      const { notes, env } = model.callsOf(unit, 'config-changed').at(-1) as Call;
      expect([notes.title, env.REVISION], unit).toEqual([wanted.title, String(wanted.revision)]);
      const heard =
        'for id in $(relation-ids db); do for u in $(relation-list -r $id); do relation-get -r $id from $u; done; done';
      expect(await model.exec(unit, heard), `what ${unit} reads of the other side`).toBe(remotes.join('\n'));
      if ((await model.exec(unit, 'is-leader')) === 'True') leading.push(unit);
      const read = (key: string) =>
        `relation-get -r "$(relation-ids ${peers})" --app ${key} ${name}; secret-get --label ${key}`;
      const values = await model.exec(unit, this.#written[name].map(read).join('\n'));
      expect(values).toBe(this.#written[name].map(() => 'kept\nvalue: kept').join('\n'));
    }
    expect(leading).toHaveLength(1);
  }
}

/** A True from `is-leader` is a promise for 30 s. */
const ledUntil = ({ notes }: Call): number => Math.min(Number(notes.until), Number(notes.leads) + 30);

/** By how much a hook's count may have grown when the next hook reads it. */
function gainAfter(before: Call['notes'], next: Call['notes']): number[] {
  if (before.failed) return [0];
  return before.pod === next.pod && !before.frozen ? [1] : [0, 1];
}

/** All pods share one clock. */
function expectOneLeaderAtATime(calls: Call[]): void {
  const led = calls.filter(({ notes }) => notes.leads).sort((a, b) => Number(a.notes.leads) - Number(b.notes.leads));
  expect(led).not.toEqual([]);
  for (const [index, { unit, label, notes }] of led.entries()) {
    const rival = led.slice(0, index).find((one) => one.unit !== unit && ledUntil(one) > Number(notes.leads));
    expect(rival?.unit, `who else led during ${label} of ${unit}`).toBeUndefined();
  }
  // Two leaders, or a lost commit, would turn their shared count back.
  const counted = led.filter(({ notes }) => notes.led);
  for (const [index, { unit, label, notes }] of counted.slice(1).entries()) {
    const before = counted[index].notes;
    const gain = Number(notes.led) - Number(before.led);
    expect(gainAfter(before, notes), `the leaders' commits that ${unit} saw in ${label}`).toContain(gain);
  }
}

/** Only a hook that failed, or whose pod then went or froze, may be missing from the count. None is counted twice. */
function expectEveryCommitCounted(calls: Call[]): void {
  for (const [unit, all] of Map.groupBy(calls, (call) => call.unit)) {
    const own = all.filter(({ notes }) => notes.count);
    for (const [index, { hook, label, notes }] of own.entries()) {
      const before = own[index - 1]?.notes;
      const allowed = hook === 'install' ? [0] : gainAfter(before, notes).map((gain) => Number(before.count) + gain);
      expect(allowed, `the commits that ${unit} saw in ${label}, its hook ${index}`).toContain(Number(notes.count));
    }
  }
}

export async function runChaos(seed: number, length: number): Promise<void> {
  await using replicas = await Replicas.create({ hookRetrySeconds: 1 });
  using _ = await keepRunning(replicas);
  const chaos = new Chaos(replicas, await replicas.shard.newModel({ updateStatusInterval: '24h' }));
  await chaos.deploy();
  const steps = await fc.sample(fc.noBias(aStep), { seed, numRuns: length });
  try {
    for (const step of steps) await chaos.take(step);
    console.log(`Seed ${seed}: ${length} changes and ${length} faults, ${await chaos.check()}.`);
  } catch (cause) {
    const told = steps.map(({ change, fault, application }) => `${application}: ${change}, ${fault}`).join('\n');
    throw new Error(`seed ${seed} went wrong; its steps:\n${told}`, { cause });
  }
}
