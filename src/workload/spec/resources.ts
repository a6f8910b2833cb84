/** A charm's resources: from the spec where it names them, otherwise from the Charmhub release. */

import type { ApplicationSpec } from '../../api/application.ts';
import { fingerprint } from '../../api/digest.ts';
import { mapValues, own } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { Refusal } from '../../api/verdict.ts';
import { toYaml } from '../../api/yaml.ts';
import type { BasePreference } from '../../charm/bases.ts';
import { type Charm, CharmError } from '../../charm/charm.ts';
import { mirrored } from '../../charm/sources/mirrors.ts';
import type { Resolved, SourceRequest } from '../../charm/sources/source.ts';
import { digestOf, type ResourceRecord, type Revision } from '../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../protocol/job.ts';
import { refuseUnknown } from './acceptance.ts';

const fixedRevisions = ({ resources = {} }: Pick<ApplicationSpec, 'resources'>): Record<string, number> =>
  Object.fromEntries(
    Object.entries(resources).flatMap(([name, { revision }]) => (revision === undefined ? [] : [[name, revision]])),
  );

/** A digest of the spec fields that decide which charm is meant. A channel is resolved again only when it changes. */
export function sourceOf(spec: Pick<ApplicationSpec, 'charm' | 'resources'>): string {
  const { baseImage: _, switchFrom: __, edits: ___, warmStart: ____, ...source } = spec.charm;
  return fingerprint([source, fixedRevisions(spec)]);
}

/** What to download for a spec. Undefined for `files` and `upload`, which need no download. */
export function requestFor(spec: ApplicationSpec, prefer?: BasePreference): SourceRequest | undefined {
  const { url, sha256 = '', oci, charmhub } = spec.charm;
  if (url) return { url, sha256: sha256.toLowerCase() };
  return oci ? { oci } : charmhub && { charmhub, resourceRevisions: fixedRevisions(spec), prefer };
}

function releaseOf({ revision, channel, resources }: Resolved): Revision['charmhub'] {
  if (revision === undefined) return undefined;
  const records = mapValues(resources, (one): ResourceRecord => {
    if (one.type === 'file') return { type: 'file', download: one.pin };
    return { type: 'oci-image', image: one.image, username: one.username, password: one.password };
  });
  return { revision, channel, resources: records };
}

/** A charm that has been fetched and read, before the spec's resources are added. */
export type Fetched = Omit<Revision, 'resources'>;

export const downloadedCharm = (spec: ApplicationSpec, charm: Charm, resolved: Resolved): Fetched => ({
  charm,
  source: sourceOf(spec),
  archive: { download: { ...resolved.pin, secretName: spec.charm.secretName } },
  charmhub: releaseOf(resolved),
  base: resolved.base,
});

/** A charm from `files` or `upload`, whose archive the operator stores itself. */
export const storedCharm = (spec: ApplicationSpec, charm: Charm, stored: Value): Fetched => ({
  charm,
  source: sourceOf(spec),
  archive: { stored },
});

/** What a failed fetch means. A charm that is wrong stalls; any other failure may pass, so it waits. */
export function charmRefusal(error: unknown, retryAt?: number): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof CharmError) return new Refusal('InvalidCharm', error.message, 'stalled', retryAt);
  return new Refusal('CharmUnavailable', messageOf(error), 'waiting', retryAt);
}

/** What `resource-get` gives for an image. Charms start pods from it, so it names the mirror. */
export function imageResource(
  { image, username = '', password = '' }: ResourceRecord & { type: 'oci-image' },
  mirrors: Record<string, string>,
): string {
  return toYaml({ registrypath: mirrored(image, mirrors), username, password });
}

/** Edits to another charm are ignored, since a tool that changes the charm leaves a field that it did not write. */
function editsIn({ charm: { edits } }: ApplicationSpec, { archive }: Fetched): string | undefined {
  return edits?.of.toLowerCase() === digestOf(archive) ? edits.upload.toLowerCase() : undefined;
}

/** The uploads that a spec needs beside its charm: what each is, and its digest. */
export function uploadedFiles(spec: ApplicationSpec, fetched: Fetched): [what: string, digest: string][] {
  const files = Object.entries(spec.resources ?? {}).flatMap(([name, { upload }]): [string, string][] =>
    upload && own(fetched.charm.resources, name)?.type === 'file' ? [[`resource ${name}`, upload.toLowerCase()]] : [],
  );
  const edits = editsIn(spec, fetched);
  return edits ? [...files, ['set of edits', edits]] : files;
}

/** `files` must hold those that `uploadedFiles` names. */
export function withResources(revision: Fetched, spec: ApplicationSpec, files: Value[] = []): Revision {
  const { charm, charmhub } = revision;
  refuseUnknown('spec.resources', spec.resources, Object.keys(charm.resources), 'InvalidResource');
  const used = Object.values(charm.containers).map(({ resource }) => resource);
  const records = Object.entries(charm.resources).flatMap(([name, declared]): [string, ResourceRecord][] => {
    const { image, url, sha256 = '', secretName, upload, revision: fixed } = own(spec.resources ?? {}, name) ?? {};
    const wanted = declared.type === 'oci-image' ? 'image' : 'url';
    if ((wanted === 'image' ? (url ?? upload) : image) || (fixed !== undefined && !charmhub)) {
      throw new Refusal(
        'InvalidResource',
        `resource ${name} is of type ${declared.type}: give it ${wanted === 'image' ? 'an image' : 'a url or an upload'}`,
      );
    }
    if (image) return [[name, { type: 'oci-image', image }]];
    if (url) return [[name, { type: 'file', download: { url, sha256: sha256.toLowerCase(), secretName } }]];
    if (upload) {
      const stored = files.find(({ digest }) => digest === upload.toLowerCase());
      if (!stored) throw new Error(`the upload of resource ${name} was not loaded`);
      return [[name, { type: 'file', stored }]];
    }
    const published = own(charmhub?.resources ?? {}, name);
    if (published) return [[name, published]];
    if (!used.includes(name)) return [];
    const hint =
      declared.type === 'oci-image' && declared.upstreamSource ? `; the charm suggests ${declared.upstreamSource}` : '';
    throw new Refusal('InvalidResource', `resource ${name} has no image: set spec.resources.${name}.image${hint}`);
  });
  const edits = files.find(({ digest }) => digest === editsIn(spec, revision));
  return { ...revision, resources: Object.fromEntries(records), edits };
}
