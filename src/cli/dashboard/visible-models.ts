/** Follows every model that the viewer may see: the whole cluster at once, or else namespace by namespace. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Model } from '../../api/model.ts';
import { modelName } from '../../api/names.ts';
import { type Observed, timestamp } from '../../api/verdict.ts';
import type { Connection } from '../../dashboard/questions.ts';
import type { Cache } from '../../kube/cache.ts';
import { hasCode, ifAllowed } from '../../kube/errors.ts';
import { applications, models, relations, units } from '../../kube/resources.ts';
import type { Standing } from '../../views/standing.ts';
import type { ModelContents } from '../../views/status.ts';
import { cacheOf, ModelCaches } from '../cluster/model-caches.ts';
import { findModel, visibleModels } from '../cluster/models.ts';
import { outageOf } from '../cluster/outage.ts';
import type { Session } from '../cluster/session.ts';

const checkMs = 2000;
/** How often a tenant's Models are asked for, since a tenant may not watch them. */
const surveyMs = 6000;
/** A watch that is broken for less is only being renewed. */
const renewalMs = 500;
/** A network that drops packets takes far longer than this to fail a check. */
const silenceMs = 15_000;
const firstListMs = 10_000;
/** An API server that has just started refuses all but administrators, until it has read the roles. */
const refusalMs = 20_000;

const isModelName = (name: string): boolean => new RegExp(`^${modelName}$`).test(name);

const nameOf = ({ metadata }: Model): string => metadata.name;

/** No object has this name, so a list with it only tests a right. */
const nothing = { fieldSelector: 'metadata.name=-' };

/** A cache tries for ever. If its first list takes longer than this, `connection` says why. */
const started = (cache: { start(): Promise<void> }): Promise<void> => Promise.race([cache.start(), sleep(firstListMs)]);

/** A namespace, or undefined for all. */
type Scope = string | undefined;

export class VisibleModels {
  readonly #session: Session;
  readonly #describe: (error: unknown) => string;
  readonly #caches = new Map<Scope, ModelCaches>();
  readonly #refusedSince = new Map<Scope, number>();
  /** Set for a viewer who may see the whole cluster's Models. */
  #watchedModels?: Cache<Model>;
  #polledModels = new Map<string, Model>();
  /** By state namespace, since a cluster may have several operators. */
  #outages = new Map<Scope, Standing | undefined>();
  /** When a check last passed. */
  #checkedAt = 0;
  /** Why the latest check failed. */
  #failure?: string;
  #staleSince?: number;

  constructor(session: Session, describe: (error: unknown) => string) {
    this.#session = session;
    this.#describe = describe;
  }

  /** Throws if the cluster cannot be read at all. */
  async start(): Promise<void> {
    await this.#survey();
    this.#checkedAt = Date.now();
  }

  /** Never ends. Whatever goes wrong shows in `connection`, and is tried again. */
  async keepUp(): Promise<never> {
    // Apart from the loop, whose requests hang while an API server starts or a network drops them.
    setInterval(() => {
      const isStale = this.#caches.values().some(({ stale }) => stale) || this.#areModelsStale;
      this.#staleSince = isStale ? (this.#staleSince ?? Date.now()) : undefined;
    }, renewalMs / 2);
    for (let surveyAt = Date.now() + surveyMs; ; await sleep(checkMs)) {
      try {
        await this.#checkWatches();
        if (Date.now() >= surveyAt) {
          await this.#survey();
          surveyAt = Date.now() + surveyMs;
        }
        await this.#checkOperators();
        this.#checkedAt = Date.now();
        this.#failure = undefined;
      } catch (error) {
        this.#failure = this.#describe(error);
      }
    }
  }

  get connection(): Connection {
    const staleSince = this.#staleSince ?? Infinity;
    const broken = Date.now() - staleSince > renewalMs ? 'its watches are broken' : undefined;
    const silent = Date.now() - this.#checkedAt > silenceMs ? 'it does not answer' : undefined;
    const message = this.#failure ?? broken ?? silent;
    const lost = message ? { since: timestamp(Math.min(this.#checkedAt, staleSince)), message } : undefined;
    return { context: this.#session.kube.context, seesAll: this.#caches.has(undefined), lost };
  }

  get #areModelsStale(): boolean {
    return this.#watchedModels?.healthy === false;
  }

  all(): ModelContents[] {
    const filled = [...this.#caches.values()].flatMap((caches) => [...caches.names()]);
    const declared = (this.#watchedModels?.list() ?? [...this.#polledModels.values()]).map(nameOf);
    return [...new Set([...declared, ...filled])].flatMap((name) => this.#contentsOf(name) ?? []);
  }

  /** Kubernetes cannot list a tenant's namespaces, so a model that is asked for by name is followed from then on. */
  async find(name: string): Promise<ModelContents | undefined> {
    const known = this.#contentsOf(name);
    if (known || this.#watchedModels || !isModelName(name) || !(await this.#follow(name))) return known;
    const model = (await findModel(this.#session.kube, name))?.model;
    if (model) this.#polledModels.set(name, model);
    return this.#contentsOf(name);
  }

  #contentsOf(name: string): ModelContents | undefined {
    const objects = (this.#caches.get(undefined) ?? this.#caches.get(name))?.of(name);
    const model = this.#watchedModels ? this.#watchedModels.get({ name }) : this.#polledModels.get(name);
    const all = objects ? [...(model ? [model] : []), ...objects.applications, ...objects.relations] : [];
    if (!objects || all.length === 0) return undefined;
    const outage = this.#outages.get(all.find(({ status }) => status?.stateNamespace)?.status?.stateNamespace);
    return { name, model, ...objects, outage };
  }

  /** Throws what a cache would keep to itself. */
  #probe(namespace: Scope): Promise<unknown> {
    const { kube } = this.#session;
    const query = { namespace, ...nothing };
    return Promise.all([kube.list(applications, query), kube.list(units, query), kube.list(relations, query)]);
  }

  /** Whether the viewer may see the scope. */
  async #follow(scope: Scope): Promise<boolean> {
    if (this.#caches.has(undefined)) return true;
    if (!this.#caches.has(scope) && !(await ifAllowed(this.#probe(scope)))) return false;
    const caches = this.#caches.get(scope) ?? new ModelCaches(this.#session.kube, scope);
    this.#caches.set(scope, caches);
    await started(caches);
    return true;
  }

  /** Finds out what the viewer may see, which can change. */
  async #survey(): Promise<void> {
    if (this.#watchedModels) return;
    const { kube } = this.#session;
    if (!(await this.#follow(undefined)) || !(await ifAllowed(kube.list(models, nothing)))) return this.#pollModels();
    const cache = cacheOf(kube, models);
    await started(cache);
    this.#watchedModels = cache;
  }

  async #pollModels(): Promise<void> {
    const { kube, namespace } = this.#session;
    const found = new Map((await visibleModels(this.#session)).map((model) => [nameOf(model), model]));
    for (const name of new Set([namespace, ...kube.contextNamespaces, ...found.keys()])) await this.#follow(name);
    for (const name of this.#caches.keys()) {
      if (name === undefined || found.has(name)) continue;
      // With no operator to ask, a tenant keeps what was last heard.
      const { model } = (await findModel(kube, name)) ?? { model: this.#polledModels.get(name) };
      if (model) found.set(name, model);
    }
    this.#polledModels = found;
  }

  #forget(scope: Scope): void {
    this.#caches.get(scope)?.stop();
    this.#caches.delete(scope);
    this.#refusedSince.delete(scope);
    if (scope !== undefined) return;
    this.#watchedModels?.stop();
    this.#watchedModels = undefined;
  }

  /** Throws while a watch is broken. A scope whose right has been taken away is forgotten. */
  async #checkWatches(): Promise<void> {
    for (const [scope, caches] of this.#caches) {
      try {
        if (!caches.healthy) await this.#probe(scope);
        if (scope === undefined && this.#areModelsStale) await this.#session.kube.list(models, nothing);
        this.#refusedSince.delete(scope);
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
        const since = this.#refusedSince.get(scope) ?? Date.now();
        this.#refusedSince.set(scope, since);
        if (Date.now() - since < refusalMs) throw error;
        this.#forget(scope);
        continue;
      }
      if (!caches.healthy || this.#areModelsStale)
        throw new Error('the cluster answers, but its watches have yet to resume');
    }
  }

  async #checkOperators(): Promise<void> {
    const objects = this.all().flatMap(({ model, applications }): Observed[] => [
      ...(model ? [model] : []),
      ...applications,
    ]);
    const byOperator = [...Map.groupBy(objects, ({ status }) => status?.stateNamespace)];
    const outages = byOperator.map(
      async ([namespace, own]) => [namespace, await outageOf(this.#session, own)] as const,
    );
    this.#outages = new Map(await Promise.all(outages));
  }
}
