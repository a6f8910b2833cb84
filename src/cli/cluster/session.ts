/** The cluster and the model that an operation works on, and how it finds objects there. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { podName, splitUnit } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import { suggest } from '../../charm/suggest.ts';
import type { Kube } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, type Resource, units } from '../../kube/resources.ts';
import { jujuName } from '../../views/names.ts';
import { findModel } from './models.ts';
import { Obstacle } from './obstacles.ts';

export interface Progress {
  /** `step`: what is under way or awaited. `notice`: something done or left undone. `log`: a line of `action-log`. */
  kind: 'step' | 'notice' | 'warning' | 'log';
  message: string;
}

/** What an operation needs from the program that calls it. */
export interface FrontEnd {
  onProgress(progress: Progress): void;
  /**
   * Runs work that must not be killed halfway, such as several writes that belong together. To stop it, the front end
   * aborts the signal and lets it end by itself.
   */
  interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export interface Session extends FrontEnd {
  kube: Kube;
  /** The model. */
  namespace: string;
}

/** Each defaults to the current kubeconfig's. */
export interface Destination {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
}

/** Reads the kubeconfig, and sends no request. */
export async function connectSession(destination: Destination, frontEnd: FrontEnd): Promise<Session> {
  const { namespace, context, kubeconfig } = destination;
  const kube = await connect({ context, kubeconfig, userAgent: 'hookline-cli', fieldManager: 'hookline-cli' });
  return { ...frontEnd, kube, namespace: namespace ?? kube.namespace };
}

/** Gives a function that reports a step, unless it is the same as the one before. */
export function stepReporter({ onProgress }: FrontEnd): (message: string) => void {
  let last = '';
  return (message) => {
    if (message !== last) onProgress({ kind: 'step', message });
    last = message;
  };
}

export const noSuchModel = (model: string): Error => new Obstacle('noModel', `there is no model ${model}`, { model });

export async function requireModel({ kube, namespace }: Session): Promise<void> {
  const found = await findModel(kube, namespace);
  if (found && !found.model) throw noSuchModel(namespace);
}

/** Any other name cannot be put in a request's path. */
const objectNameShape = /^\w[^/%]*$/;

/** Gets an object of the model, or throws an error that suggests a similar name. */
export async function find<T extends KubeObject>(session: Session, resource: Resource<T>, name: string): Promise<T> {
  const { kube, namespace } = session;
  const object = objectNameShape.test(name) ? await kube.get(resource, { namespace, name }) : undefined;
  if (object) return object;
  const others = await ifAllowed(kube.list(resource, { namespace, metadataOnly: true }));
  if (others?.length === 0) await requireModel(session);
  const spelled = (one: KubeObject) => (resource.kind === 'Unit' ? jujuName(one) : one.metadata.name);
  const missing = spelled({ metadata: { name } });
  const hint = others ? `; ${suggest(missing, others.map(spelled))}` : '';
  const kind = resource.kind.toLowerCase();
  const cause = `model ${namespace} has no ${kind} ${JSON.stringify(missing)}${hint}`;
  throw new Obstacle('notFound', cause, { kind, name: missing });
}

/** Takes `APP/N`, `APP-N` or `APP/leader`. */
export async function findUnit(session: Session, name: string): Promise<Unit> {
  const led = /^(.+)\/leader$/.exec(name)?.[1];
  const resolved = led ? (await find(session, applications, led)).status?.leader : name;
  if (!resolved) throw new Obstacle('noLeader', `${led} has no leader yet`, { application: led ?? '' });
  const unit = splitUnit(resolved);
  if (!unit) throw new Error(`${JSON.stringify(name)} is not a unit: write APPLICATION/NUMBER or APPLICATION/leader`);
  return find(session, units, podName(unit.application, unit.number));
}
