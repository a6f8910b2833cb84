/** Deploys a charm, or refreshes the application if it exists. */

import type { Application, ApplicationSpec } from '../../api/application.ts';
import { sameJson } from '../../api/digest.ts';
import type { Trust } from '../../api/fields.ts';
import { annotations } from '../../api/names.ts';
import { keepOnly, unlessEmpty } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { checkConfig } from '../../charm/config.ts';
import { applications } from '../../kube/resources.ts';
import { requestFor } from '../../workload/spec/resources.ts';
import { type Applied, type ApplyOptions, type Change, manifestOf } from '../cluster/change.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { filesAmong, type ResourceChoice, resourceSpecs } from '../cluster/resources.ts';
import { requireModel, type Session } from '../cluster/session.ts';
import { type LocalCharm, type Upload, withUploads } from '../cluster/upload.ts';
import { patched } from '../manifests/merge-patch.ts';
import { requireValid } from '../manifests/schemas.ts';

export interface CharmhubCharm {
  name: string;
  channel?: string;
  revision?: number;
  base?: string;
  url?: string;
}

/** On a refresh, a field that is left out keeps its value. */
export interface DeployRequest {
  charm: { local: LocalCharm } | { charmhub: CharmhubCharm };
  /** Edits to a local charm. Without them, any that the application has are dropped. */
  edits?: Upload;
  /** By default the charm's name. */
  application?: string;
  scale?: number;
  trust?: Trust;
  baseImage?: string;
  /** Merged over the pod's present settings. */
  pod?: ApplicationSpec['pod'];
  /** Replaces the present one. */
  expose?: ApplicationSpec['expose'];
  /** For the Application. */
  annotations?: Record<string, string>;
  /** Text is converted to the option's type. */
  config?: Record<string, unknown>;
  resources?: Record<string, ResourceChoice>;
  storage?: Record<string, { size?: string; class?: string; abandon?: string[] }>;
  /** Allows a charm of another name to replace the running one, and take over its volumes and secrets. */
  switch?: boolean;
  /** Replaces all pods even if some run this charm already: for a local one, or for another Charmhub revision. */
  roll?: boolean;
  /** The cluster's architecture, for finding a channel's latest revision. */
  arch: string;
}

const localCharmOf = ({ charm }: DeployRequest): LocalCharm | undefined => ('local' in charm ? charm.local : undefined);

/** The local charm and files that a request needs in the cluster. */
export function uploadsOf({ charm, edits, resources = {} }: DeployRequest): Upload[] {
  const uploads = [...('local' in charm ? [charm.local] : []), ...(edits ? [edits] : []), ...filesAmong(resources)];
  return [...new Map(uploads.map((upload) => [upload.digest, upload])).values()];
}

/** A refresh keeps its channel, base and URL unless others are given, but drops a pinned revision. */
function charmhubSource(wanted: CharmhubCharm, before: ApplicationSpec | undefined) {
  const kept = before?.charm.charmhub?.name === wanted.name ? before.charm.charmhub : undefined;
  const { name, channel = kept?.channel, base = kept?.base, url = kept?.url, revision } = wanted;
  return { charmhub: { name, channel, revision, base, url } };
}

function specFor(request: DeployRequest, before: ApplicationSpec | undefined, switchFrom?: string): ApplicationSpec {
  const { charm, scale, trust, config = {}, storage = {}, baseImage = before?.charm.baseImage } = request;
  const local = localCharmOf(request);
  const source = 'local' in charm ? { upload: charm.local.digest } : charmhubSource(charm.charmhub, before);
  const edits = local && request.edits && { upload: request.edits.digest, of: local.digest };
  const isDeclared = (name: string) => !local || Object.hasOwn(local.charm.resources, name);
  const resources = {
    // Pinned resource revisions are dropped, since they belong to the charm revision that is being replaced.
    ...keepOnly(before?.resources ?? {}, ({ revision }, name) => revision === undefined && isDeclared(name)),
    ...resourceSpecs(request.resources ?? {}),
  };
  return patched(
    { ...before, charm: undefined, resources: undefined, expose: request.expose ?? before?.expose },
    {
      charm: { ...source, baseImage, switchFrom, edits, warmStart: before?.charm.warmStart },
      scale,
      trust,
      pod: request.pod,
      config: unlessEmpty(local ? checkConfig(local.charm, config) : config),
      resources: unlessEmpty(resources),
      storage: unlessEmpty(storage),
    },
  ) as ApplicationSpec;
}

/** The operator resolves a channel only when the spec changes, so a refresh within one has to name the new revision. */
async function followingChannel(
  spec: ApplicationSpec,
  before: Application | undefined,
  arch: string,
): Promise<ApplicationSpec> {
  const { charmhub } = spec.charm;
  const prefer = { running: before?.status?.charm?.base };
  const request = requestFor(spec, prefer);
  const isSameSource = request && before && sameJson(request, requestFor(before.spec, prefer));
  if (!isSameSource || !charmhub || charmhub.revision !== undefined) return spec;
  const { openSources } = await import('../cluster/sources.ts');
  await using sources = openSources({ arch });
  const { revision } = await sources.resolve(request).catch((cause: unknown) => {
    throw new Obstacle('channelUnread', messageOf(cause), { application: before.metadata.name }, { cause });
  });
  if (revision === before.status?.charm?.revision) return spec;
  return { ...spec, charm: { ...spec.charm, charmhub: { ...charmhub, revision } } };
}

/** Writes nothing. With no session, the change is that for an application which does not exist yet. */
export async function prepareDeploy(
  session: Session | undefined,
  namespace: string,
  request: DeployRequest,
): Promise<Change<Application>> {
  const coming = 'local' in request.charm ? request.charm.local.charm.name : request.charm.charmhub.name;
  const metadata = { name: request.application ?? coming, namespace };
  const before = await session?.kube.get(applications, metadata);
  const running = before?.status?.charm?.name;
  const switchFrom = running === coming ? undefined : running;
  if (switchFrom && !request.switch) {
    throw new Obstacle('otherCharm', `application ${metadata.name} runs charm ${running}`, { coming });
  }

  const spec = await followingChannel(specFor(request, before?.spec, switchFrom), before, request.arch);
  const isNew =
    'local' in request.charm || ![undefined, before?.status?.charm?.revision].includes(request.charm.charmhub.revision);
  const roll = request.roll && isNew ? { [annotations.roll]: new Date().toISOString() } : undefined;
  const notes = roll || request.annotations ? { ...request.annotations, ...roll } : undefined;
  const after = { metadata: before?.metadata ?? { ...metadata, annotations: request.annotations }, spec };
  return { resource: applications, before, after, annotations: notes };
}

export async function deployCharm(
  session: Session,
  request: DeployRequest,
  options: ApplyOptions = {},
): Promise<Applied<Application>> {
  const change = await prepareDeploy(session, session.namespace, request);
  requireValid(manifestOf(applications, change.after));
  await requireModel(session);
  return withUploads(session, uploadsOf(request), change, options);
}
