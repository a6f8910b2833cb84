// A namespace and a Model for one test, with a director for its charms.
import { randomBytes } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test as base, expect } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { apiVersion, labels } from '../../src/api/names.ts';
import { type Verdict, verdictOf } from '../../src/api/verdict.ts';
import * as resources from '../../src/kube/resources.ts';
import { kube, kubectl, type Ran, until } from './cluster.ts';
import { type CharmParts, Director } from './director.ts';
import { discardNamespace } from './discarded-namespaces.ts';

const { actions, applications, models, namespaces, pods, relations, secrets, units } = resources;
const kinds = Object.values(resources) as resources.Resource<KubeObject>[];

/** The two charms of the hook order scenarios. */
export const web: CharmParts = {
  metadata: { peers: { cluster: 'web-peers' }, requires: { db: 'sql' } },
  options: { title: { type: 'string', default: 'Blog' }, port: { type: 'int' } },
};
export const sql: CharmParts = { metadata: { peers: { replicas: 'sql-peers' }, provides: { db: 'sql' } } };

/** The same charm with a store `data`, mounted at /data. */
export const withStore = (parts: CharmParts = {}): CharmParts => ({
  ...parts,
  metadata: { ...parts.metadata, storage: { data: { type: 'filesystem', location: '/data' } } },
});

const podOf = (unit: string) => unit.replace('/', '-');

export class TestModel extends Director {
  readonly name = `t${randomBytes(4).toString('hex')}`;
  #operator: string | undefined;

  /** `operator` has another operator serve it. */
  static async create(spec: object = {}, { operator }: { operator?: string } = {}): Promise<TestModel> {
    const model = new TestModel();
    await model.start();
    model.#operator = operator;
    await model.#make(spec);
    return model;
  }

  async #make(spec: object): Promise<void> {
    const operator = this.#operator;
    await kube.create(namespaces, { metadata: { name: this.name } });
    const metadata = { name: this.name, labels: operator ? { [labels.operator]: operator } : undefined };
    await this.apply({ apiVersion, kind: 'Model', metadata, spec });
  }

  /** Deletes the namespace and the Model, and makes both again, as for a new tenant. Volumes are released. */
  async passToNewTenant(): Promise<void> {
    await kube.remove(namespaces, { name: this.name });
    await this.gone(namespaces, this.name);
    await until(() => kube.remove(models, { name: this.name }));
    await this.gone(models, this.name);
    await this.#make({});
  }

  /** Does not wait: the operator clears up while other tests run. */
  async destroy(): Promise<void> {
    const removal = { storage: 'Destroy', force: true, timeout: '0s' };
    for (const { metadata } of await kube.list(applications, { namespace: this.name })) {
      await kube.patch(applications, metadata, { spec: { removal } });
    }
    await this.patch(models, this.name, { spec: { removal } });
    await kube.remove(models, { name: this.name });
    await discardNamespace(this.name);
    this.stop();
  }

  /** An Application whose charm is directed by this model. */
  application(name: string, parts: CharmParts = {}, spec: object = {}) {
    const metadata = { name, namespace: this.name };
    return { apiVersion, kind: 'Application', metadata, spec: { charm: { files: this.files(name, parts) }, ...spec } };
  }

  relation(name: string, endpoints: string[], spec: object = {}) {
    return { apiVersion, kind: 'Relation', metadata: { name, namespace: this.name }, spec: { endpoints, ...spec } };
  }

  action(name: string, spec: object) {
    return { apiVersion, kind: 'Action', metadata: { name, namespace: this.name }, spec };
  }

  readableSecret(name: string, stringData: Record<string, string>) {
    const metadata = { name, namespace: this.name, labels: { [labels.readable]: 'true' } };
    return { apiVersion: 'v1', kind: 'Secret', metadata, stringData };
  }

  /** Server-side, one after another. */
  async apply(...objects: (KubeObject & Record<string, unknown>)[]): Promise<void> {
    for (const object of objects) {
      const resource = kinds.find(({ kind }) => kind === object.kind);
      if (!resource) throw new Error(`no resource for the kind ${object.kind}`);
      await kube.apply(resource, object);
    }
  }

  ref(resource: { namespaced: boolean }, name: string) {
    return { name, namespace: resource.namespaced ? this.name : undefined };
  }

  find<T extends KubeObject>(resource: resources.Resource<T>, name: string): Promise<T | undefined> {
    return kube.get(resource, this.ref(resource, name));
  }

  async get<T extends KubeObject>(resource: resources.Resource<T>, name: string): Promise<T> {
    const object = await this.find(resource, name);
    if (!object) throw new Error(`${resource.kind} ${name} does not exist in ${this.name}`);
    return object;
  }

  list<T extends KubeObject>(resource: resources.Resource<T>): Promise<T[]> {
    return kube.list(resource, { namespace: this.name });
  }

  patch<T extends KubeObject>(resource: resources.Resource<T>, name: string, patch: object) {
    return kube.patch(resource, this.ref(resource, name), patch);
  }

  /** Merges into an Application's spec. */
  change(application: string, spec: object) {
    return this.patch(applications, application, { spec });
  }

  remove<T extends KubeObject>(
    resource: resources.Resource<T>,
    name: string,
    options?: Parameters<typeof kube.remove>[2],
  ) {
    return kube.remove(resource, this.ref(resource, name), options);
  }

  async gone<T extends KubeObject>(resource: resources.Resource<T>, name: string): Promise<void> {
    await until(async () => {
      const object = await this.find(resource, name);
      if (object)
        throw new Error(
          `${resource.kind} ${name} is still there: ${JSON.stringify(Reflect.get(object, 'status')?.conditions)}`,
        );
    });
  }

  /** Checks the conditions' invariants on the way. */
  async verdict<T extends KubeObject>(resource: resources.Resource<T>, name: string): Promise<Verdict> {
    const object: Parameters<typeof verdictOf>[0] = await this.get(resource, name);
    const conditions = (object.status?.conditions ?? []).map(({ type, status }) => `${type}=${status}`).join(' ');
    expect(['', 'Ready=True', 'Ready=False Reconciling=True', 'Ready=False Stalled=True']).toContain(conditions);
    return verdictOf(object);
  }

  /** Waits for a verdict like this one. A string or a pattern for `message` need only occur in it. */
  reaches<T extends KubeObject>(
    resource: resources.Resource<T>,
    name: string,
    like: { kind?: string; reason?: string; message?: string | RegExp },
  ): Promise<Verdict> {
    return until(async () => {
      const verdict = await this.verdict(resource, name);
      const { message = '', ...rest } = like;
      expect(verdict, `${resource.kind} ${name} says ${JSON.stringify(verdict)}`).toMatchObject(rest);
      expect(verdict.message).toMatch(message);
      return verdict;
    });
  }

  /** Waits until every Application and Relation is Ready, and nothing changed while they were read. */
  async ready(): Promise<void> {
    const reads = [
      () => this.list(applications),
      () => this.list(relations),
      async () => [await this.get(models, this.name)],
    ];
    await until(async () => {
      const calls = this.calls.length;
      for (const read of reads) {
        const unready = (await read()).filter((object) => verdictOf(object).kind !== 'ready');
        if (unready.length > 0)
          throw new Error(
            unready.map((one) => `${one.kind} ${one.metadata.name}: ${verdictOf(one).message}`).join('\n'),
          );
      }
      expect(this.calls.slice(calls).filter(({ hook }) => hook !== 'update-status')).toEqual([]);
    });
  }

  /** Waits until a hook has started on a unit and its script has ended, and gives the latest such call. */
  ran(unit: string, hook: string) {
    return until(() => {
      const call = this.callsOf(unit, hook).findLast(({ ended }) => ended);
      if (!call) throw new Error(`${unit} has not run ${hook}, only: ${this.hooks(unit).join(', ')}`);
      return call;
    });
  }

  async unit(unit: string) {
    return (await this.get(units, podOf(unit))).status;
  }

  leader(application: string): Promise<string> {
    return until(async () => {
      const leader = (await this.get(applications, application)).status?.leader;
      if (!leader) throw new Error(`${application} has no leader`);
      return leader;
    });
  }

  /** With a quota named `none`. One counts only once its controller has seen it. */
  async forbidNewPods(): Promise<void> {
    await kubectl('create', 'quota', 'none', '--hard=pods=0', '-n', this.name);
    const trial = ['run', 'trial', '--image=localhost/busybox:1', '--dry-run=server', '-n', this.name];
    await until(() => expect(kubectl(...trial)).rejects.toThrow('exceeded quota: none'));
  }

  async podUids(): Promise<Record<string, string | undefined>> {
    return Object.fromEntries((await this.list(pods)).map(({ metadata }) => [metadata.name, metadata.uid]));
  }

  /** Runs a command in one of a unit's containers. */
  async inPod(unit: string, command: string[], container = 'charm'): Promise<Ran> {
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const output = Promise.all([text(stdout), text(stderr)]);
    const code = await kube.exec(this.ref(pods, podOf(unit)), container, command, { stdout, stderr });
    stdout.end();
    stderr.end();
    const [out, err] = await output;
    return { code, stdout: out, stderr: err };
  }

  /** Runs bash in a hook context, whatever its exit code. */
  tryExec(unit: string, script: string): Promise<Ran> {
    return this.inPod(unit, ['/usr/bin/juju-exec', script]);
  }

  /** Runs bash in a hook context, and gives what it printed. */
  async exec(unit: string, script: string): Promise<string> {
    const { code, stdout, stderr } = await this.tryExec(unit, `set -e\n${script}`);
    if (code !== 0) throw new Error(`${script} exited ${code} on ${unit}: ${stderr}`);
    return stdout.trimEnd();
  }

  async logs(unit: string): Promise<string> {
    return text(await kube.logs(this.ref(pods, podOf(unit)), { container: 'charm' }));
  }

  async secretData(name: string): Promise<Record<string, string>> {
    const { data = {} } = await this.get(secrets, name);
    return Object.fromEntries(
      Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
    );
  }

  /** Runs an Action to its end. */
  async runAction(unit: string, name: string, spec: object = {}) {
    const objectName = `${name}-${randomBytes(3).toString('hex')}`;
    await this.apply(this.action(objectName, { unit, name, ...spec }));
    const action = await until(async () => {
      const object = await this.get(actions, objectName);
      expect(object.status?.phase, verdictOf(object).message).toMatch(/Succeeded|Failed/);
      return object;
    });
    const { resultsSecret, phase } = action.status ?? {};
    return {
      action,
      phase,
      message: verdictOf(action).message,
      results: resultsSecret ? await this.secretData(resultsSecret) : {},
    };
  }

  /** The messages of the namespace's Events with this reason. */
  async events(reason: string): Promise<string[]> {
    return (await this.list(resources.events))
      .filter((event) => event.reason === reason)
      .map(({ message }) => message ?? '');
  }

  /** The names of this model's ledgers and stored values. */
  async state(stateNamespace = 'hookline-state'): Promise<string[]> {
    const stored = await kube.list(secrets, {
      namespace: stateNamespace,
      labelSelector: `${labels.model}=${this.name}`,
      metadataOnly: true,
    });
    return stored.map(({ metadata }) => metadata.name);
  }
}

/** `model` is a fresh Model; `newModel` makes more, or one with a spec. All are destroyed after the test. */
export const test = base.extend<{ model: TestModel; newModel: typeof TestModel.create }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
  newModel: async ({}, use) => {
    const made: TestModel[] = [];
    await use(async (...args) => made[made.push(await TestModel.create(...args)) - 1]);
    for (const model of made) await model.destroy();
  },
  model: async ({ newModel }, use) => use(await newModel()),
});
