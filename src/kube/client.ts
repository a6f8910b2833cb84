import type { Readable } from 'node:stream';
import type {
  KubeConfig,
  V1ResourceAttributes,
  V1SelfSubjectReview,
  V1SubjectAccessReview,
  V1SubjectAccessReviewSpec,
  V1TokenReview,
} from '@kubernetes/client-node';
import type { KubeObject, PodTemplate } from '../api/kubernetes.ts';
import { deletableKinds } from './discovery.ts';
import { ApiError, hasCode, isConflict, isFateUnknown, isNotFound } from './errors.ts';
import { type ExecStreams, execInPod } from './exec.ts';
import { collectionPath, objectPath, type Ref } from './paths.ts';
import { leases, pods, type Resource, serviceAccounts } from './resources.ts';
import type { ApiRequest, Transport } from './transport.ts';
import { readEvents, type WatchEvent } from './watch.ts';
import { afterDelete, afterWrite, type DeletionStatus, type Sighting, WriteThrough } from './write-through.ts';

export type { Ref };

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** The user to impersonate. */
  as?: string;
}

export interface WatchOptions extends ListOptions {
  resourceVersion: string;
  timeoutSeconds: number;
  signal: AbortSignal;
}

export interface RemoveOptions {
  propagation?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
  /** Preconditions: the delete fails with a 409 if the object's own differ. */
  uid?: string;
  resourceVersion?: string;
  /** The user to impersonate. */
  as?: string;
}

export interface LogOptions {
  container: string;
  follow?: boolean;
  tailLines?: number;
  sinceSeconds?: number;
  sinceTime?: string;
  previous?: boolean;
  timestamps?: boolean;
  signal?: AbortSignal;
}

export interface TokenOwner {
  username: string;
  extra: Record<string, string[]>;
}

type Write = Pick<ApiRequest, 'verb' | 'body' | 'contentType' | 'query' | 'as'> & { path?: string };

const PAGE_SIZE = 250;
const REFRESH_MS = 3_000;

/**
 * A client for the Kubernetes API, in plain JSON. The answer to a get or a write updates its caches before it returns.
 */
export class Kube {
  /** The namespace of the kubeconfig's context, or of the pod. */
  readonly namespace: string;
  readonly writeThrough = new WriteThrough();
  readonly #transport: Transport;
  readonly #config: KubeConfig;
  readonly fieldManager: string;
  #guard?: () => void;

  constructor(parts: { transport: Transport; config: KubeConfig; fieldManager: string; namespace: string }) {
    this.namespace = parts.namespace;
    this.#transport = parts.transport;
    this.#config = parts.config;
    this.fieldManager = parts.fieldManager;
  }

  /** The name of the kubeconfig's context. */
  get context(): string {
    return this.#config.getCurrentContext();
  }

  /** The namespaces of the kubeconfig's contexts for this cluster. */
  get contextNamespaces(): string[] {
    const here = this.#config.getContexts().filter(({ cluster }) => cluster === this.#config.getCurrentCluster()?.name);
    return here.flatMap(({ namespace }) => namespace || []);
  }

  async get<T extends KubeObject>(resource: Resource<T>, ref: Ref, signal?: AbortSignal): Promise<T | undefined> {
    const path = objectPath(resource, ref);
    const report = this.writeThrough.expect(resource, ref);
    const object = await unlessMissing(
      this.#transport.json<T>({ verb: 'get', resource: resource.plural, path, signal }),
    );
    report(object ? { object } : { goneUid: undefined });
    return object;
  }

  async list<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(resource, options)) items.push(...page.items);
    return items;
  }

  /** One consistent list, a page at a time. */
  async *pages<T extends KubeObject>(
    resource: Resource<T>,
    options: ListOptions & { signal?: AbortSignal },
    limit = PAGE_SIZE,
  ): AsyncGenerator<{ items: T[]; resourceVersion: string }> {
    let next: string | undefined;
    do {
      const page = await this.#transport.json<{
        items: T[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>(collectionRequest('list', resource, options, { limit, continue: next }));
      const items = (page.items ?? []).map((item) => withKind(resource, item));
      yield { items, resourceVersion: page.metadata.resourceVersion };
      next = page.metadata.continue;
    } while (next);
  }

  /** One watch request, which resolves once the server has accepted it. A `Cache` keeps a watch going. */
  async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
  ): Promise<AsyncIterable<WatchEvent<T>>> {
    const { resourceVersion, timeoutSeconds } = options;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds };
    return readEvents<T>(await this.#transport.stream(collectionRequest('watch', resource, options, query)));
  }

  async create<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<T> {
    const path = collectionPath(resource, object.metadata.namespace);
    return this.#write(resource, object.metadata, { verb: 'create', path, body: withKind(resource, object) });
  }

  /** The object as admission would leave it. It is a dry run, which stores nothing. */
  tryCreating<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<T> {
    return this.#transport.json<T>({
      verb: 'create',
      resource: resource.plural,
      path: collectionPath(resource, object.metadata.namespace),
      query: { dryRun: 'All' },
      body: withKind(resource, object),
      harmless: true,
    });
  }

  /** Fails with a 409 unless the object's `resourceVersion` is the current one. */
  async replace<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<T> {
    if (!object.metadata.resourceVersion) {
      // Most kinds would be overwritten unguarded.
      throw new Error(`cannot replace ${resource.kind} ${object.metadata.name}: it has no resourceVersion`);
    }
    return this.#write(resource, object.metadata, { verb: 'update', body: withKind(resource, object) });
  }

  /** Server-side apply, taking over any field that another manager holds. */
  apply<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<T> {
    return this.#write(resource, object.metadata, {
      verb: 'apply',
      contentType: 'application/apply-patch+yaml',
      query: { force: true },
      body: withKind(resource, object),
    });
  }

  /**
   * Creates an object by server-side apply, and fails with a 409 if the name is taken. With a POST, another field
   * manager would own every field, so one that a later apply leaves out would never be removed.
   */
  async applyNew<T extends KubeObject>(resource: Resource<T>, object: NoInfer<T>): Promise<T> {
    try {
      // The server compares versions only when the object exists, and no stored object has version 1.
      return await this.apply(resource, { ...object, metadata: { ...object.metadata, resourceVersion: '1' } });
    } catch (error) {
      if (!isConflict(error)) throw error;
      throw new ApiError(409, 'AlreadyExists', `${resource.plural} "${object.metadata.name}" already exists`);
    }
  }

  /**
   * A JSON merge patch; a `metadata.resourceVersion` in it is a guard, and `as` a user to impersonate.
   * Undefined if the object is gone.
   */
  patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: Ref,
    mergePatch: object,
    as?: string,
  ): Promise<T | undefined> {
    const contentType = 'application/merge-patch+json';
    return unlessMissing(this.#write(resource, ref, { verb: 'patch', contentType, body: mergePatch, as }));
  }

  /** Sets the whole status, whatever else has changed. Undefined if the object is gone or another has its name. */
  async replaceStatus<T extends KubeObject & { status?: unknown }>(
    resource: Resource<T>,
    { metadata }: NoInfer<T>,
    status: NoInfer<NonNullable<T['status']>>,
  ): Promise<T | undefined> {
    if (!metadata.uid) throw new Error(`cannot set the status of ${resource.kind} ${metadata.name}: it has no uid`);
    const path = `${objectPath(resource, metadata)}/status`;
    const body = [
      { op: 'test', path: '/metadata/uid', value: metadata.uid },
      { op: 'add', path: '/status', value: status },
    ];
    try {
      return await this.#write(resource, metadata, {
        verb: 'patch',
        path,
        contentType: 'application/json-patch+json',
        body,
      });
    } catch (error) {
      // A failed test and an invalid status are both a 422; a missing object and a missing subresource, both a 404.
      if (hasCode(error, 404, 422) && (await this.get(resource, metadata))?.metadata.uid !== metadata.uid)
        return undefined;
      throw error;
    }
  }

  /** Starts the deletion; an object that is already gone is fine. */
  async remove<T extends KubeObject>(resource: Resource<T>, ref: Ref, options: RemoveOptions = {}): Promise<void> {
    const { propagation = 'Background', gracePeriodSeconds, uid, resourceVersion, as } = options;
    const body = { propagationPolicy: propagation, gracePeriodSeconds, preconditions: { uid, resourceVersion } };
    await unlessMissing(this.#send<T, T | DeletionStatus>(resource, ref, { verb: 'delete', body, as }, afterDelete));
  }

  deletableKinds(): Promise<Resource<KubeObject>[]> {
    return deletableKinds(this.#transport);
  }

  /** The server's version, such as `v1.34.3`. */
  async version(): Promise<string> {
    const info = await this.#transport.json<{ gitVersion: string }>({
      verb: 'get',
      resource: 'version',
      path: '/version',
    });
    return info.gitVersion;
  }

  /** Whether the server has this kind of a named group. Throws a 404 if it lacks the whole group. */
  async hasKind({ apiVersion, plural }: Resource<KubeObject>): Promise<boolean> {
    const request = { verb: 'get', resource: 'discovery', path: `/apis/${apiVersion}` } as const;
    const { resources } = await this.#transport.json<{ resources: { name: string }[] }>(request);
    return resources.some(({ name }) => name === plural);
  }

  /** A ServiceAccount's token, for the shortest time that the server allows. */
  async requestToken(account: Ref, audience: string): Promise<string> {
    const { status } = await this.#transport.json<{ status: { token: string } }>({
      verb: 'create',
      resource: 'serviceaccounts/token',
      path: `${objectPath(serviceAccounts, account)}/token`,
      body: { spec: { audiences: [audience], expirationSeconds: 600 } },
      harmless: true,
    });
    return status.token;
  }

  /** Whose token this is, or undefined unless it is valid for the audience. */
  async reviewToken(token: string, audience: string): Promise<TokenOwner | undefined> {
    if (token === '') return undefined;
    const { status } = await this.#transport.json<V1TokenReview>({
      verb: 'create',
      resource: 'tokenreviews',
      path: '/apis/authentication.k8s.io/v1/tokenreviews',
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview', spec: { token, audiences: [audience] } },
      harmless: true,
    });
    if (!status?.authenticated || !status.audiences?.includes(audience) || !status.user?.username) return undefined;
    return { username: status.user.username, extra: status.user.extra ?? {} };
  }

  /** Whom the server takes this client for. */
  async username(): Promise<string> {
    const { status } = await this.#transport.json<V1SelfSubjectReview>({
      verb: 'create',
      resource: 'selfsubjectreviews',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
      harmless: true,
    });
    return status?.userInfo?.username ?? '';
  }

  /** Whether the server would let this user do that. */
  async isAllowed(who: V1SubjectAccessReviewSpec, resourceAttributes: V1ResourceAttributes): Promise<boolean> {
    const { status } = await this.#transport.json<V1SubjectAccessReview>({
      verb: 'create',
      resource: 'subjectaccessreviews',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      body: {
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SubjectAccessReview',
        spec: { ...who, resourceAttributes },
      },
      harmless: true,
    });
    return status?.allowed === true;
  }

  /** Throws what the server finds wrong with a pod template. It is a dry run, which stores nothing. */
  async checkPodTemplate({ namespace, name }: Ref, template: PodTemplate): Promise<void> {
    await this.#transport.json({
      verb: 'create',
      resource: 'podtemplates',
      path: `/api/v1/namespaces/${namespace}/podtemplates`,
      query: { dryRun: 'All' },
      body: { apiVersion: 'v1', kind: 'PodTemplate', metadata: { generateName: `${name}-` }, template },
      harmless: true,
    });
  }

  async logs(pod: Ref, { signal, ...query }: LogOptions): Promise<Readable> {
    const path = `${objectPath(pods, pod)}/log`;
    return this.#transport.stream({ verb: 'get', resource: 'pods/log', path, query, accept: '*/*', signal });
  }

  /** Runs a command in a container and gives its exit code. */
  async exec(pod: Ref, container: string, command: string[], streams: ExecStreams): Promise<number> {
    return execInPod(this.#config, pod, container, command, streams);
  }

  /** Sets a check that runs before each write is sent, and throws to refuse it. Leases and reviews are exempt. */
  guardWrites(check: () => void): void {
    this.#guard = check;
  }

  get closed(): boolean {
    return this.#transport.closed;
  }

  /** Cuts every request and watch. */
  close(): void {
    this.#transport.close();
  }

  #write<T extends KubeObject>(resource: Resource<T>, ref: Ref, write: Write): Promise<T> {
    const query = { ...write.query, fieldManager: this.fieldManager };
    return this.#send<T, T>(resource, ref, { ...write, query }, afterWrite);
  }

  async #send<T extends KubeObject, Answer>(
    resource: Resource<T>,
    ref: Ref,
    write: Write,
    interpret: (answer: Answer) => Sighting<T>,
  ): Promise<Answer> {
    const request = { path: objectPath(resource, ref), ...write, resource: resource.plural };
    const beforeSend = resource.kind === leases.kind ? undefined : () => this.#guard?.();
    const report = this.writeThrough.expect(resource, ref);
    try {
      const answer = await this.#transport.json<Answer>({ ...request, beforeSend });
      report(interpret(answer));
      return answer;
    } catch (error) {
      // On another path, a 404 could be about something other than the object.
      if (isNotFound(error) && !write.path) report({ goneUid: undefined });
      if ((isConflict(error) || isFateUnknown(error)) && this.writeThrough.covering(resource, ref).length > 0) {
        // Refresh the cache, so that the caller's retry sees the stored object. If this fails too, the watch will bring
        // it.
        await this.get(resource, ref, AbortSignal.timeout(REFRESH_MS)).catch(() => {});
      }
      throw error;
    }
  }
}

function collectionRequest(
  verb: 'list' | 'watch',
  resource: Resource<KubeObject>,
  { namespace, labelSelector, fieldSelector, metadataOnly, as, signal }: ListOptions & { signal?: AbortSignal },
  query: ApiRequest['query'],
): ApiRequest {
  const partial = verb === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  return {
    verb,
    resource: resource.plural,
    path: collectionPath(resource, namespace),
    query: { labelSelector, fieldSelector, ...query },
    accept: metadataOnly ? `application/json;as=${partial};g=meta.k8s.io;v=v1` : undefined,
    as,
    signal,
  };
}

function withKind<T extends KubeObject>({ apiVersion, kind }: Resource<T>, object: T): T {
  return { ...object, apiVersion, kind };
}

async function unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}
