/** The local cluster, as benchmarks use it. They wait on watches, since polling would add to what they measure. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { stringify } from 'yaml';
import type { Application } from '../src/api/application.ts';
import type { KubeObject } from '../src/api/kubernetes.ts';
import type { Model } from '../src/api/model.ts';
import { apiVersion, labels } from '../src/api/names.ts';
import type { Relation } from '../src/api/relation.ts';
import { verdictOf } from '../src/api/verdict.ts';
import { Cache, type CacheOptions } from '../src/kube/cache.ts';
import type { Ref } from '../src/kube/client.ts';
import { connect } from '../src/kube/connect.ts';
import { applications, models, namespaces, type Resource, relations } from '../src/kube/resources.ts';
import { fewAtOnce } from '../src/kube/together.ts';

export const kube = await connect({ userAgent: 'hookline-bench', fieldManager: 'hookline-bench', timeoutMs: 120_000 });

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** Runs `work` for every item, sixteen at a time, as the operator does. */
export const inParallel = <T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> =>
  fewAtOnce(items, work, 16);

export async function watch<T extends KubeObject>(
  resource: Resource<T>,
  options: Omit<CacheOptions<T>, 'log'>,
): Promise<Cache<T> & Disposable> {
  const cache = new Cache(kube, resource, { ...options, log: pino({ level: 'silent' }) });
  await cache.start();
  return Object.assign(cache, { [Symbol.dispose]: () => cache.stop() });
}

/** Resolves as soon as `count` of the watched objects are such. */
export function whenCount<T extends KubeObject>(
  cache: Cache<T>,
  count: number,
  is: (one: T) => boolean,
): Promise<void> {
  let matching = cache.list().filter(is).length;
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new Error(`cannot go on: after 20 minutes, only ${matching} of ${count} are there`));
    setTimeout(giveUp, 20 * 60_000).unref();
    if (matching === count) resolve();
    cache.onChange((now, before) => {
      matching += Number(!!now && is(now)) - Number(!!before && is(before));
      if (matching === count) resolve();
    });
  });
}

export const isReady = (object: Application | Relation): boolean => verdictOf(object).kind === 'ready';

/** Runs a command in a pod, and gives what it printed. */
export async function inPod(pod: Ref, container: string, command: string[]): Promise<string> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const output = Promise.all([text(stdout), text(stderr)]);
  const code = await kube.exec(pod, container, command, { stdout, stderr });
  stdout.end();
  stderr.end();
  const [printed, complaint] = await output;
  if (code !== 0) throw new Error(`cannot run ${command[0]} in ${pod.name}: exit code ${code}: ${complaint}`);
  return printed;
}

/** A line such as `RssAnon` of /proc/PID/status. */
export const mebibytes = (status: string, field: string): number =>
  Number(new RegExp(`^${field}:\\s*(\\d+) kB`, 'm').exec(status)?.[1]) / 1024;

export interface CharmParts {
  metadata?: object;
  /** Bash, with the hook's name in `$JUJU_HOOK_NAME`. */
  script?: string;
}

/** A namespace with its Model. Leaving the scope removes both, and waits until they are gone. */
export class BenchModel implements AsyncDisposable {
  readonly name = `b${randomBytes(4).toString('hex')}`;

  /** With `unserved`, Hookline leaves it alone, so that a floor can use the same kinds. */
  static async create({ unserved = false, spec = {} } = {}): Promise<BenchModel> {
    const model = new BenchModel();
    const metadata = { name: model.name, labels: unserved ? { [labels.operator]: 'nobody' } : undefined };
    const removal = { force: true, timeout: '0s' };
    await kube.create(models, { metadata, spec: { ...spec, removal } as Model['spec'] });
    await kube.create(namespaces, { metadata: { name: model.name } });
    return model;
  }

  application(name: string, { metadata, script = '' }: CharmParts, spec: object = {}): Application {
    const files = {
      'metadata.yaml': stringify({ name: 'bench', summary: 'A charm for benchmarks', ...metadata }),
      'config.yaml': stringify({ options: { round: { type: 'int', default: 0 } } }),
      dispatch: `#!/bin/bash\n${script}\n`,
    };
    const object = { apiVersion, kind: 'Application', metadata: { name, namespace: this.name } };
    return { ...object, spec: { charm: { files }, scale: 1, trust: 'None', ...spec } };
  }

  relation(...endpoints: string[]): Relation {
    const name = endpoints.join('-').replaceAll(':', '-');
    return { apiVersion, kind: 'Relation', metadata: { name, namespace: this.name }, spec: { endpoints } };
  }

  /** Gives the seconds from the first write until all of them are Ready. */
  async deploy(apps: Application[], related: Relation[] = []): Promise<number> {
    using applied = await watch(applications, { namespace: this.name });
    using joined = await watch(relations, { namespace: this.name });
    const [appsBefore, relatedBefore] = [applied.list().length, joined.list().length];
    const began = performance.now();
    await inParallel(related, (relation) => kube.create(relations, relation));
    await inParallel(apps, (application) => kube.create(applications, application));
    await whenCount(applied, appsBefore + apps.length, isReady);
    await whenCount(joined, relatedBefore + related.length, isReady);
    return (performance.now() - began) / 1000;
  }

  /** The operator's writes for this model so far, from the API server's audit log. */
  writes(): string[] {
    const lines = readFileSync(process.env.HOOKLINE_AUDIT_LOG ?? '', 'utf8').split('\n');
    return lines
      .filter((line) => line.endsWith('}') && line.includes(this.name) && line.includes('hookline-operator'))
      .map((line) => JSON.parse(line))
      .map(({ verb, objectRef: { resource, subresource = '' } }) => `${verb} ${resource} ${subresource}`.trim());
  }

  /** Starts the removal. */
  async discard(): Promise<void> {
    await kube.remove(namespaces, { name: this.name });
    await kube.remove(models, { name: this.name });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { name } = this;
    await this.discard();
    while ((await kube.get(namespaces, { name })) || (await kube.get(models, { name }))) await sleep(500);
  }
}
