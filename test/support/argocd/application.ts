// An Argo CD Application with a repository of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import type { KubeObject } from '../../../src/api/kubernetes.ts';
import type { Resource } from '../../../src/kube/resources.ts';
import { kube, until } from '../cluster.ts';
import { apply, call, examplePath, home, syncTimeoutSeconds, tokenFor } from './installation.ts';
import { Repository } from './repository.ts';

interface Member {
  kind: string;
  name: string;
  status?: string;
  health?: { status: string; message?: string };
}

interface Live extends KubeObject {
  operation?: object;
  status?: {
    sync?: { status: string; revision: string };
    health?: { status: string };
    resources?: Member[];
    conditions?: { type: string; message: string }[];
    operationState?: { phase: string; message: string; startedAt: string; syncResult?: { revision: string } };
  };
}

const resource: Resource<Live> = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
  plural: 'applications',
  namespaced: true,
};

const refreshAnnotation = 'argocd.argoproj.io/refresh';

/** One wait may span several syncs, with the back-off between them. */
const patience = 400_000;

/** What a failed assertion says of the Application. */
function summary(live: Live | undefined): string {
  const { operationState, conditions, resources } = live?.status ?? {};
  const unwell = resources?.filter(
    ({ status, health }) => status !== 'Synced' || (health && health.status !== 'Healthy'),
  );
  return JSON.stringify([live?.metadata.name, operationState?.message, conditions, unwell]);
}

export class ArgoApplication {
  readonly name: string;
  readonly git: Repository;
  #token: Promise<string> | undefined;

  constructor(name: string) {
    this.name = name;
    this.git = new Repository(join(home, 'repositories', name));
  }

  /** One of the example's manifests, with this repository, and this name in place of `shop`. */
  example(file: string) {
    const text = readFileSync(examplePath(file), 'utf8').replaceAll(/\bshop\b/g, this.name);
    return parse(text.replace(/https:\/\/git\.example\.org\S+\.git/, this.git.url));
  }

  /** Commits, and applies the example's AppProject and Application, with these fields in the latter's spec. */
  async create(spec: object = {}): Promise<void> {
    const application = this.example('application.yaml');
    this.git.commit();
    await apply(this.example('project.yaml'), { ...application, spec: { ...application.spec, ...spec } });
  }

  /** For a repository of plain manifests. */
  createFromFolder(path: string, spec: object = {}): Promise<void> {
    return this.create({ source: { repoURL: this.git.url, targetRevision: 'HEAD', path }, ...spec });
  }

  find(): Promise<Live | undefined> {
    return kube.get(resource, { namespace: 'argocd', name: this.name });
  }

  patch(patch: object) {
    return kube.patch(resource, { namespace: 'argocd', name: this.name }, patch);
  }

  /** What Argo CD does by itself every few minutes, or at once on a webhook. It starts no sync that would not start. */
  async refresh(): Promise<void> {
    await this.patch({ metadata: { annotations: { [refreshAnnotation]: 'normal' } } });
  }

  async push(): Promise<void> {
    this.git.commit();
    await this.#announceCommit();
  }

  async revert(): Promise<void> {
    this.git.revert();
    await this.#announceCommit();
  }

  /** A refresh that is under way has read the old commit, and its end would take a new request's annotation off too. */
  async #announceCommit(): Promise<void> {
    await until(async () => expect((await this.find())?.metadata.annotations?.[refreshAnnotation]).toBeUndefined());
    await this.refresh();
  }

  /** Retries `check`, and has Argo CD poll every few seconds meanwhile: nothing else tells it that a deadline has passed. */
  until<T>(check: (live: Live | undefined) => T | Promise<T>): Promise<T> {
    let refreshedAt = Date.now();
    return until(async () => {
      const live = await this.find();
      if (live?.metadata.annotations?.[refreshAnnotation]) refreshedAt = Date.now();
      if (Date.now() > refreshedAt + 3000) {
        refreshedAt = Date.now();
        await this.refresh();
      }
      return check(live);
    }, patience);
  }

  reaches(like: object): Promise<Live | undefined> {
    return this.until((live) => {
      expect(live?.status, summary(live)).toMatchObject(like);
      return live;
    });
  }

  /** Waits until a sync of the newest commit has succeeded, and all is Healthy. */
  synced() {
    const revision = this.git.head;
    const operationState = { phase: 'Succeeded', syncResult: { revision } };
    return this.reaches({ sync: { status: 'Synced', revision }, health: { status: 'Healthy' }, operationState });
  }

  /** Waits until the sync under way, or the last one, says this. */
  says(message: string | RegExp) {
    return this.reaches({ operationState: { message: expect.stringMatching(message) } });
  }

  /** Waits until Argo CD shows this health for one of the objects in Git. */
  shows(kind: string, name: string, status: string, message: string | RegExp = '') {
    const health = { status, message: expect.stringMatching(message) };
    return this.reaches({ resources: expect.arrayContaining([expect.objectContaining({ kind, name, health })]) });
  }

  /** The Sync button. */
  async syncByHand(): Promise<void> {
    await call('POST', `applications/${this.name}/sync`, await this.#onCall(), { prune: true });
    await this.until((live) => expect(live?.operation, summary(live)).toBeUndefined());
  }

  /** Moves the start of the sync under way back by the whole of the timeout, and waits until it has been ended. */
  async outlastSyncTimeout(): Promise<void> {
    const startedAt = new Date(Date.now() - syncTimeoutSeconds * 1000).toISOString();
    const before = (await this.find())?.status?.operationState?.syncResult?.revision;
    await this.until(async (live) => {
      const { phase, syncResult } = live?.status?.operationState ?? {};
      if (phase !== 'Running' || syncResult?.revision !== before) return;
      const metadata = { resourceVersion: live?.metadata.resourceVersion };
      await this.patch({ metadata, status: { operationState: { startedAt } } });
      throw new Error(`the sync of ${this.name} goes on`);
    });
  }

  /** The objects in Git and all that they own, as the web interface draws them. */
  async tree(): Promise<Member[]> {
    return (await call('GET', `applications/${this.name}/resource-tree`, await this.#onCall())).nodes;
  }

  /** The actions that are enabled in an object's menu. */
  async menu(kind: string, name: string): Promise<string[]> {
    const query = new URLSearchParams(this.#target(kind, name));
    const { actions } = await call('GET', `applications/${this.name}/resource/actions?${query}`, await this.#onCall());
    return actions.flatMap((one: { name: string; disabled: boolean }) => (one.disabled ? [] : one.name)).sort();
  }

  async runAction(kind: string, name: string, action: string): Promise<void> {
    await until(async () => expect(await this.menu(kind, name)).toContain(action));
    const request = { ...this.#target(kind, name), action };
    await call('POST', `applications/${this.name}/resource/actions/v2`, await this.#onCall(), request);
  }

  async deleteAsOnCall(kind: string, name: string): Promise<void> {
    const query = new URLSearchParams(this.#target(kind, name));
    await call('DELETE', `applications/${this.name}/resource?${query}`, await this.#onCall());
  }

  /** Its finalizer makes this a cascade. */
  async delete(): Promise<void> {
    await kube.remove(resource, { namespace: 'argocd', name: this.name });
  }

  gone(): Promise<void> {
    return this.until((live) => expect(live?.metadata.name, summary(live)).toBeUndefined());
  }

  #target(kind: string, resourceName: string): Record<string, string> {
    const namespace = kind === 'Model' ? '' : this.name;
    return { group: 'hookline.dev', version: 'v1alpha1', kind, namespace, resourceName };
  }

  /** A token with only the rights of the example's role. */
  #onCall(): Promise<string> {
    this.#token ??= until(async () => {
      const token = await tokenFor(this.name, 'on-call');
      await call('GET', `applications/${this.name}`, token);
      return token;
    });
    return this.#token;
  }
}
