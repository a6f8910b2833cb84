/** Deploys a folder, and then brings each save in it to the running units. */
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Application } from '../../api/application.ts';
import { labels } from '../../api/names.ts';
import { messageOf, someOf } from '../../api/text.ts';
import { ConnectionError, hasCode, ifAllowed } from '../../kube/errors.ts';
import { applications, secrets, units } from '../../kube/resources.ts';
import { editProgress } from '../../views/edits.ts';
import { byName, jujuName } from '../../views/names.ts';
import type { Applied, ApplyOptions } from '../cluster/change.ts';
import type { Session } from '../cluster/session.ts';
import { joinUpload, type LocalCharm, readLocalCharm, readPacked } from '../cluster/upload.ts';
import { Interrupted } from '../cluster/waiting.ts';
import { followSaves } from '../edits/saves.ts';
import { charmNameIn, identityOf, isSourceTree, type Reading, WorkingCopy } from '../edits/working-copy.ts';
import { type DeployRequest, deployCharm } from './deploy.ts';
import { sendEdits } from './edits.ts';

/** An editor's save is several steps, and so is a change of branch. The folder must look the same for this long. */
const settleMs = 50;
/** How often to look at the units, and at a folder that reports nothing. */
const lookMs = 1000;

async function deployedCharm({ kube, namespace }: Session, name: string | undefined): Promise<LocalCharm | undefined> {
  const digest = name && (await kube.get(applications, { namespace, name }))?.spec.charm.upload?.toLowerCase();
  const bytes = digest && (await joinUpload(digest, (name) => ifAllowed(kube.get(secrets, { namespace, name }))));
  return bytes ? readPacked(bytes) : undefined;
}

/** Starts from the charm that the application runs if it can, so that watching again replaces no pod. */
export async function openWorkingCopy(session: Session, dir: string, application?: string): Promise<WorkingCopy> {
  const found = await stat(dir, { throwIfNoEntry: false });
  if (!found?.isDirectory()) throw new Error(`--watch needs a folder, and ${dir} is not one`);
  const name = charmNameIn(dir);
  const deployed = await deployedCharm(session, application ?? name);
  const copy = deployed && deployed.charm.name === name ? await WorkingCopy.open(dir, deployed) : undefined;
  if (copy && (copy.isSource || copy.read().kind === 'edits')) return copy;
  if (isSourceTree(dir))
    throw new Error(`${dir} is the source of a charm: deploy what \`charmcraft pack\` makes of it, then watch it`);
  return WorkingCopy.open(dir, await readLocalCharm(dir));
}

const mayPass = (error: unknown): boolean =>
  error instanceof ConnectionError || hasCode(error, 429, 500, 502, 503, 504);

export class Watch {
  readonly #session: Session;
  readonly #dir: string;
  readonly #request: DeployRequest;
  readonly #options: ApplyOptions;
  #copy: WorkingCopy;
  /** The identity of the last reading that was acted on. */
  #handled = '';
  #description: string;
  /** The last thing that was said about each unit, and about the connection. */
  readonly #said = new Map<string, string>();

  /** The request's charm must be the working copy's base. */
  constructor(session: Session, dir: string, copy: WorkingCopy, request: DeployRequest, options: ApplyOptions) {
    this.#session = session;
    this.#dir = dir;
    this.#copy = copy;
    this.#request = request;
    this.#options = options;
    this.#description = copy.description();
  }

  get application(): string {
    return this.#request.application ?? this.#copy.base.charm.name;
  }

  /** Applies the request's settings, with the folder as it is now. */
  deploy(): Promise<Applied<Application>> {
    const reading = this.#copy.read();
    if (reading.kind !== 'edits') throw new Error(`cannot watch ${this.#dir}: ${reading.why}`);
    this.#handled = identityOf(reading);
    return deployCharm(this.#session, { ...this.#request, edits: reading.upload }, this.#options);
  }

  /** Returns once the signal aborts. Throws if the application is removed, or somebody gives it another charm. */
  async run(signal: AbortSignal): Promise<void> {
    await using saves = await followSaves(this.#dir, (name) => this.#copy.follows(name));
    this.#tell(`watching ${this.#dir}; Ctrl-C stops`);
    for (; !signal.aborted; await saves.next(lookMs)) {
      try {
        await this.#look(signal);
        this.#said.delete('connection');
      } catch (error) {
        if (error instanceof Interrupted) return;
        if (!mayPass(error)) throw error;
        this.#tellOnce('connection', `${messageOf(error)}; trying again`);
      }
    }
  }

  async #look(signal: AbortSignal): Promise<void> {
    const reading = await this.#settled(signal);
    if (signal.aborted) return;
    const [app, copy] = [await this.#watched(), this.#copy];
    if (identityOf(reading) === this.#handled) await this.#reportUnits(app);
    else await this.#handle(app, reading);
    // After a refresh, the folder is the charm.
    this.#handled = copy === this.#copy ? identityOf(reading) : '';

    const description = this.#copy.description();
    if (description !== this.#description) this.#tell('its metadata has changed: pack and deploy the charm for that');
    this.#description = description;
  }

  async #settled(signal: AbortSignal): Promise<Reading> {
    let reading = this.#copy.read();
    for (let last = this.#handled; identityOf(reading) !== last && !signal.aborted; reading = this.#copy.read()) {
      last = identityOf(reading);
      await sleep(settleMs);
    }
    return reading;
  }

  async #watched(): Promise<Application> {
    const { kube, namespace } = this.#session;
    const app = await kube.get(applications, { namespace, name: this.application });
    if (!app || app.metadata.deletionTimestamp) throw new Error(`application ${this.application} has been removed`);
    if (app.spec.charm.upload?.toLowerCase() === this.#copy.base.digest) return app;
    throw new Error(`application ${this.application} has been given another charm: watch again to go on from that`);
  }

  /** What is wrong with the folder is said once, and the next save is another try. */
  async #handle(app: Application, reading: Reading): Promise<void> {
    try {
      if (reading.kind === 'unreadable') throw new Error(reading.why);
      if (reading.kind === 'refresh') return await this.#refresh(reading.why);
      await sendEdits(this.#session, app, this.#copy.base.digest, reading.upload, this.#options);
      this.#tell(reading.upload ? `edited: ${someOf(reading.paths, 5)}` : 'no edits are left');
    } catch (error) {
      if (error instanceof Interrupted || mayPass(error)) throw error;
      this.#tell(`nothing was sent: ${messageOf(error)}`);
    }
  }

  async #refresh(why: string): Promise<void> {
    if (this.#copy.isSource) throw new Error(`${why}: pack and deploy the charm`);
    this.#tell(`${why}, so this is a refresh, with new pods`);
    const local = await readLocalCharm(this.#dir);
    // The request's other settings are not sent again, since they may have been changed since.
    const request = { charm: { local }, application: this.application, arch: this.#request.arch };
    await deployCharm(this.#session, request, this.#options);
    this.#copy = await WorkingCopy.open(this.#dir, local);
  }

  async #reportUnits(app: Application): Promise<void> {
    const { kube, namespace } = this.#session;
    const labelSelector = `${labels.name}=${this.application}`;
    for (const unit of ((await ifAllowed(kube.list(units, { namespace, labelSelector }))) ?? []).sort(byName)) {
      const progress = editProgress(unit, app.spec.charm.edits?.upload);
      if (progress) this.#tellOnce(unit.metadata.name, `${jujuName(unit)} ${progress}`);
    }
  }

  #tellOnce(subject: string, message: string): void {
    if (this.#said.get(subject) !== message) this.#tell(message);
    this.#said.set(subject, message);
  }

  #tell(message: string): void {
    this.#session.onProgress({ kind: 'notice', message });
  }
}
