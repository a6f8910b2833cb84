import type { Model } from '../../../api/model.ts';
import { formatAge } from '../../../api/quantities.ts';
import { hasTrait } from '../../../api/reasons.ts';
import { ready, waiting } from '../../../api/verdict.ts';
import { jujuVersion } from '../../../charm/version.ts';
import { models, namespaces } from '../../../kube/resources.ts';
import { byName } from '../../../views/names.ts';
import { visibleModels } from '../../cluster/models.ts';
import type { Session } from '../../cluster/session.ts';
import { until } from '../../cluster/waiting.ts';
import { createModel } from '../../operations/add-model.ts';
import { say, table } from '../../terminal/terminal.ts';
import { madeForModel } from '../annotations.ts';
import { controllerUuid } from '../controller.ts';
import { chooseModel, currentModel } from '../current-model.ts';
import { editSettings } from '../model-settings.ts';
import { checkUser, cloud, controllerName, user } from '../names.ts';
import { print } from '../output.ts';
import { inform, modelOf, type Options, openModel, promptly, warn } from '../session.ts';
import { modelSettingsIn } from '../settings-arguments.ts';
import { lifeOf, modelState } from '../status/report.ts';
import { warnOfUnknown } from './model-config.ts';

interface AddModelOptions extends Options {
  config?: string[];
  owner?: string;
  switch: boolean;
}

/** Suites name their Kubernetes cloud as their own set-up does, such as `microk8s` or `k8s`. */
function checkCloud(name: string | undefined): void {
  if (name === undefined || /k8s|kubernetes/.test(name)) return;
  throw new Error(`cloud ${name} not found: the only one is ${cloud}, the kubeconfig's cluster`);
}

/** `destroy-model` does not wait for the namespace to go, so the next model of that name does. */
async function awaitFormerNamespace(session: Session): Promise<void> {
  const look = async () => {
    const former = await session.kube.get(namespaces, { name: session.namespace });
    return former?.metadata.deletionTimestamp
      ? waiting('NamespaceTerminating', 'it is being deleted')
      : ready('Gone', '');
  };
  await until(session, `namespace/${session.namespace}`, look, promptly);
}

export async function addModel(options: AddModelOptions, given: string, cloudName: string | undefined): Promise<void> {
  checkCloud(cloudName);
  checkUser(options.owner);
  const { spec, annotations, unknown } = editSettings(await modelSettingsIn(options.config));
  const session = await openModel(options, given);
  const name = session.namespace;
  if (await session.kube.get(models, { name })) throw new Error(`model "${name}" for ${user} already exists`);
  await awaitFormerNamespace(session);
  // In Juju, whoever may deploy may also trust.
  const settings = { ...spec, allowTrust: 'Cluster', namespaceAnnotations: { [madeForModel]: 'true' } } as const;
  const annotated = { ...settings, annotations: annotations as Record<string, string> };
  const { subject, verdict } = await createModel(session, name, annotated, promptly);
  warnOfUnknown(unknown);
  if (options.switch) chooseModel(session.kube, name);
  inform(options, `Added '${name}' model on ${cloud} for user '${user}'`);
  if (hasTrait(verdict, 'noteworthy')) warn(`${subject}: ${verdict.message}`);
}

function describe(model: Model, controller: string) {
  const { current, since } = modelState(model);
  return {
    name: `${user}/${model.metadata.name}`,
    'short-name': model.metadata.name,
    'model-uuid': model.status?.uuid ?? '',
    'model-type': 'caas',
    'controller-uuid': controller,
    'controller-name': controllerName(),
    'is-controller': false,
    owner: user,
    cloud,
    type: 'kubernetes',
    life: lifeOf(model),
    status: { current, since: `${formatAge(Date.now() - since)} ago` },
    'agent-version': jujuVersion,
  };
}

export async function showModel(options: Options, name: string | undefined): Promise<void> {
  const session = await openModel(options, name);
  const [model, controller, kubernetes] = await Promise.all([
    modelOf(session),
    controllerUuid(session),
    session.kube.version(),
  ]);
  const features = [
    { name: 'juju', description: 'the Juju that Hookline behaves as', version: jujuVersion },
    { name: 'k8s-api', description: "the cluster's Kubernetes", version: kubernetes.replace(/^v/, '') },
  ];
  const users = { [user]: { 'display-name': user, access: 'admin', 'last-connection': 'just now' } };
  print(options, {
    [session.namespace]: { ...describe(model, controller), users, sla: 'unsupported', 'supported-features': features },
  });
}

export async function listModels(options: Options): Promise<void> {
  const session = await openModel(options);
  const [found, controller] = await Promise.all([visibleModels(session), controllerUuid(session)]);
  const all = found.sort(byName).map((model) => describe(model, controller));
  const current = all.find((model) => model['short-name'] === session.namespace)?.['short-name'];
  const rows = all.map(({ 'short-name': name, type, status }) => [
    name === current ? `${name}*` : name,
    cloud,
    type,
    status.current,
  ]);
  print(options, { models: all, 'current-model': current }, () =>
    table(['Model', 'Cloud/Region', 'Type', 'Status'], rows),
  );
}

export async function switchModel(options: Options, name: string | undefined): Promise<void> {
  const inFull = (model: string) => `${controllerName()}:${user}/${model}`;
  if (name === undefined) return say(inFull((await openModel(options)).namespace));
  if (process.env.JUJU_MODEL)
    throw new Error(`cannot switch when JUJU_MODEL is overriding the model (set to "${process.env.JUJU_MODEL}")`);
  const session = await openModel(options, name.replace(/:$/, '') === controllerName() ? undefined : name);
  const [from, to] = [currentModel(session.kube), session.namespace];
  if (from === to) return inform(options, `${inFull(to)} (no change)`);
  await modelOf(session);
  chooseModel(session.kube, to);
  inform(options, `${inFull(from)} -> ${inFull(to)}`);
}
