/** The Applications, Units and Relations of one model or of all, kept current by watches. */
import { pino } from 'pino';
import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { Cache } from '../../kube/cache.ts';
import type { Kube } from '../../kube/client.ts';
import { applications, type Resource, relations, units } from '../../kube/resources.ts';
import type { ModelContents } from '../../views/status.ts';

const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? '';

export const cacheOf = <T extends KubeObject>(kube: Kube, resource: Resource<T>, namespace?: string): Cache<T> =>
  new Cache(kube, resource, {
    log: pino({ enabled: false }),
    namespace,
    indexes: { model: (object) => [namespaceOf(object)] },
  });

export class ModelCaches {
  readonly #caches: [Cache<Application>, Cache<Unit>, Cache<Relation>];

  /** With no namespace, it follows every model. */
  constructor(kube: Kube, namespace: string | undefined, onChange = () => {}) {
    this.#caches = [
      cacheOf(kube, applications, namespace),
      cacheOf(kube, units, namespace),
      cacheOf(kube, relations, namespace),
    ];
    for (const cache of this.#caches) cache.onChange(onChange);
  }

  /** Resolves after the first lists, however many tries they take. */
  async start(): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.start()));
  }

  stop(): void {
    for (const cache of this.#caches) cache.stop();
  }

  get healthy(): boolean {
    return this.#caches.every(({ healthy }) => healthy);
  }

  /** Whether it was current once, and no longer is. */
  get stale(): boolean {
    return this.#caches.some(({ listed, healthy }) => listed && !healthy);
  }

  /** The models that have an Application or a Relation. */
  names(): Set<string> {
    const [applications, , relations] = this.#caches;
    return new Set([...applications.list(), ...relations.list()].map(namespaceOf));
  }

  of(model: string): Pick<ModelContents, 'applications' | 'units' | 'relations'> {
    const [applications, units, relations] = this.#caches;
    return {
      applications: applications.by('model', model),
      units: units.by('model', model),
      relations: relations.by('model', model),
    };
  }
}
