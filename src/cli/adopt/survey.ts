/** Reads what a Juju model has outside its dump. It changes nothing. */
import { hash } from 'node:crypto';
import { sha256 } from '../../api/digest.ts';
import type { Namespace, Pod, StatefulSet } from '../../api/kubernetes.ts';
import { labels, podName } from '../../api/names.ts';
import { messageOf } from '../../api/text.ts';
import * as resources from '../../kube/resources.ts';
import { instanceOf } from '../../workload/objects/statefulset.ts';
import type { Session } from '../cluster/session.ts';
import { readPacked, type Upload } from '../cluster/upload.ts';
import { agentFile, markOf } from './agents.ts';
import { couldBeJuju } from './lockout.ts';
import type { Dump, DumpedApplication } from './translation/dump.ts';
import {
  controllerId,
  type JujuApplication,
  type JujuModel,
  numberOf,
  resourcesInPods,
} from './translation/juju-model.ts';
import { imageIn } from './translation/manifests.ts';
import { checkSameModel } from './translation/obstacles.ts';

/** A controller in this cluster acts as its pod's ServiceAccount, and one elsewhere as that of the cloud's credential. */
async function jujuUsersOf(session: Session, dump: Dump, { metadata }: Namespace): Promise<string[]> {
  const { kube } = session;
  const isController = ({ metadata: { annotations = {} } }: Namespace) =>
    annotations['controller.juju.is/is-controller'] === 'true' &&
    annotations[controllerId] === metadata.annotations?.[controllerId];
  const controllers = (await kube.list(resources.namespaces, { metadataOnly: true })).filter(isController);
  const id = dump['cloud-credential']['rbac-id'];
  const likely = [
    ...controllers.map((one) => `system:serviceaccount:${one.metadata.name}:controller`),
    ...(id ? [`system:serviceaccount:kube-system:juju-credential-${id}`] : []),
  ];
  const could = await Promise.all(likely.map((user) => couldBeJuju(session, user)));
  return likely.filter((_, index) => could[index]);
}

const runningUnits = ({ name, units }: DumpedApplication, pods: Pod[]): string[] =>
  units
    .filter((unit) =>
      pods
        .find(({ metadata }) => metadata.name === podName(name, numberOf(unit)))
        ?.status?.containerStatuses?.some((container) => container.name === 'charm' && container.state?.running),
    )
    .map((unit) => unit.name);

/** The agent names its copy of a charm for the charm's URL, with each odd character in hex. */
const bundlePath = (url: string): string =>
  `state/bundles/${url.replace(/[^a-zA-Z0-9.-]/g, (odd) => `_${odd.charCodeAt(0).toString(16)}_`)}`;

async function surveyApplication(
  session: Session,
  dumped: DumpedApplication,
  set: StatefulSet | undefined,
  pods: Pod[],
): Promise<JujuApplication> {
  const fromAnyUnit = async (path: string, fits: (bytes: Buffer) => boolean = () => true) => {
    for (const unit of runningUnits(dumped, pods)) {
      const bytes = await agentFile(session, unit, path);
      if (bytes && fits(bytes)) return bytes;
    }
    return undefined;
  };
  const bundle = await fromAnyUnit(bundlePath(dumped['charm-url']));
  if (!bundle) return { dumped, set, pods, files: {} };
  const charm = await readPacked(bundle).catch((cause: unknown) => {
    throw new Error(`cannot read the charm of ${dumped.name}: ${messageOf(cause)}`, { cause });
  });
  const files: Record<string, Upload> = {};
  for (const { name, 'application-revision': attached } of resourcesInPods(dumped, charm)) {
    const isFile = attached.type === 'file';
    // `resource-get` writes every image to one file, and an image's fingerprint is not that file's.
    const isCurrent = (bytes: Buffer) =>
      isFile
        ? hash('sha384', bytes) === attached.fingerprint
        : !set?.spec?.template.spec?.containers.some(({ image }) => image === imageIn({ name, bytes }));
    const bytes = await fromAnyUnit(`resources/${isFile ? attached.path : 'content.yaml'}`, isCurrent);
    if (bytes) files[name] = { name, bytes, digest: sha256(bytes) };
  }
  return { dumped, set, pods, charm, files };
}

/** Throws if the dump is of another model than the namespace's. */
export async function surveyModel(session: Session, dump: Dump, namedUsers: string[]): Promise<JujuModel> {
  const { kube, namespace: name } = session;
  const namespace = await kube.get(resources.namespaces, { name });
  if (!namespace) throw new Error(`there is no namespace ${name}: check the kubeconfig's context`);
  checkSameModel({ dump, namespace });
  const here = { namespace: name };
  const [sets, allPods, claims, volumes, secrets, foundUsers, ownUser] = await Promise.all([
    kube.list(resources.statefulSets, here),
    kube.list(resources.pods, here),
    kube.list(resources.claims, here),
    kube.list(resources.volumes),
    kube.list(resources.secrets, here),
    jujuUsersOf(session, dump, namespace),
    kube.username(),
  ]);
  const unlisted = sets.find(
    (set) => instanceOf(set) && !dump.applications.some((app) => app.name === set.metadata.name),
  );
  if (unlisted) throw new Error(`the dump lacks ${unlisted.metadata.name}, which Juju has deployed since: dump again`);
  const applications: JujuApplication[] = [];
  const marks: JujuModel['marks'] = {};
  for (const dumped of dump.applications) {
    const pods = allPods.filter(({ metadata }) => metadata.labels?.[labels.name] === dumped.name);
    const set = sets.find(({ metadata }) => metadata.name === dumped.name);
    applications.push(await surveyApplication(session, dumped, set, pods));
    for (const unit of runningUnits(dumped, pods)) {
      const mark = await markOf(session, unit);
      if (mark) marks[unit] = mark;
    }
  }
  const jujuUsers = [...foundUsers, ...namedUsers];
  return { dump, namespace, applications, claims, volumes, secrets, jujuUsers, ownUser, marks };
}
