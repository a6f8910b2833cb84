/** The cluster and the model that a command works on. */
import type { KubeObject } from '../../api/kubernetes.ts';
import { podName, splitUnit, unitName } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import type { Unit } from '../../api/unit.ts';
import { suggest } from '../../charm/suggest.ts';
import type { Kube } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { hasCode } from '../../kube/errors.ts';
import { applications, models, type Resource, units } from '../../kube/resources.ts';
import type { Format } from '../terminal/output.ts';
import { note } from '../terminal/terminal.ts';

export interface Options {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
  output?: Format;
}

export interface Session {
  kube: Kube;
  /** The model. */
  namespace: string;
}

/** Sends nothing yet. */
export async function openSession({ namespace, context, kubeconfig }: Options): Promise<Session> {
  const kube = await connect({ context, kubeconfig, userAgent: 'hookline-cli', fieldManager: 'hookline-cli' });
  return { kube, namespace: namespace ?? kube.namespace };
}

/** For commands that also work where there is no kubeconfig. */
export async function namespaceOf(options: Options): Promise<string> {
  if (options.namespace) return options.namespace;
  if (options.context || options.kubeconfig) return (await openSession(options)).namespace;
  return (await openSession(options).catch(() => undefined))?.namespace ?? 'default';
}

/** For a dry run, which starts from the live object where there is a cluster, and from nothing where there is none. */
export async function sessionIfAny(options: Options): Promise<Session | undefined> {
  if (options.context || options.kubeconfig) return openSession(options);
  const session = await openSession(options).catch(() => undefined);
  const answers = await session?.kube.version().catch((error: unknown) => {
    note(`warning: going on without the cluster: ${messageOf(error)}`);
  });
  return answers ? session : undefined;
}

/** For what only adds detail: a tenant may not read Models or ledgers, for example. */
export function ifAllowed<T>(answer: Promise<T>): Promise<T | undefined> {
  return answer.catch((error: unknown) => {
    if (hasCode(error, 403)) return undefined;
    throw error;
  });
}

export const noSuchModel = (name: string): Error =>
  new Error(`there is no model ${name}: choose another with -n, or create it with \`hookline add-model ${name}\``);

export async function requireModel({ kube, namespace }: Session): Promise<void> {
  const exists = await ifAllowed(kube.get(models, { name: namespace }).then(Boolean));
  if (exists === false) throw noSuchModel(namespace);
}

/** Anything else cannot even be asked for. */
const objectNameShape = /^\w[^/%]*$/;

export async function find<T extends KubeObject>(session: Session, resource: Resource<T>, name: string): Promise<T> {
  const { kube, namespace } = session;
  const object = objectNameShape.test(name) ? await kube.get(resource, { namespace, name }) : undefined;
  if (object) return object;
  const others = await ifAllowed(kube.list(resource, { namespace, metadataOnly: true }));
  if (others?.length === 0) await requireModel(session);
  const spelled = (one: KubeObject) => (resource.kind === 'Unit' ? jujuName(one) : one.metadata.name);
  const missing = spelled({ metadata: { name } });
  const hint = others ? `; ${suggest(missing, others.map(spelled))}` : '';
  throw new Error(`model ${namespace} has no ${resource.kind.toLowerCase()} ${JSON.stringify(missing)}${hint}`);
}

/** `web/0` for the Unit or the pod `web-0`. */
export function jujuName({ metadata: { name } }: KubeObject): string {
  const unit = splitUnit(name);
  return unit ? unitName(unit.application, unit.number) : name;
}

export const byName = (a: KubeObject, b: KubeObject): number =>
  a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true });

/** Takes `APP/N`, `APP-N` or `APP/leader`. */
export async function findUnit(session: Session, name: string): Promise<Unit> {
  const led = /^(.+)\/leader$/.exec(name)?.[1];
  const resolved = led ? (await find(session, applications, led)).status?.leader : name;
  if (!resolved) throw new Error(`${led} has no leader yet: see \`hookline why ${led}\``);
  const unit = splitUnit(resolved);
  if (!unit) throw new Error(`${JSON.stringify(name)} is not a unit: write APPLICATION/NUMBER or APPLICATION/leader`);
  return find(session, units, podName(unit.application, unit.number));
}
