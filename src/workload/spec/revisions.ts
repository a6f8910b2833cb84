/** The charms that an application keeps: those that its pods run, and uploads that it may go back to. */

import type { ApplicationSpec } from '../../api/application.ts';
import { keepOnly } from '../../api/records.ts';
import { type ApplicationLedger, type Revision, storedFiles } from '../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../protocol/job.ts';
import { sourceOf } from './resources.ts';

/** How many former revisions' uploads to keep. The number is small because they are stored in etcd. */
const mostFormerRevisions = 2;

/**
 * The revision's archive and files, of those that were uploaded. Only uploads need keeping: their Secrets go once no
 * spec names them, while any other source is in the spec or can be fetched again.
 */
function uploadsOf(revision: Revision): Value[] {
  const { source, archive } = revision;
  const isUpload = 'stored' in archive && source === sourceOf({ charm: { upload: archive.stored.digest } });
  return [...(isUpload ? [archive.stored] : []), ...storedFiles(revision)];
}

export const keptUpload = (app: ApplicationLedger, digest: string): Value | undefined =>
  [...Object.values(app.revisions).flatMap(uploadsOf), ...(app.formerUploads ?? [])].find(
    (upload) => upload.digest === digest,
  );

/**
 * The revision that a spec names, if the ledger has it. A spec that is pinned may go back to any that pods still run,
 * so that a bad refresh can be reverted with its source gone. A channel or a tag is resolved afresh instead.
 */
export function revisionAtHand(app: ApplicationLedger | undefined, spec: ApplicationSpec): Revision | undefined {
  if (!app) return undefined;
  const { url, upload, oci, charmhub } = spec.charm;
  const isPinned = Boolean(url ?? upload) || oci?.includes('@') || charmhub?.revision !== undefined;
  const candidates = [app.revisions[app.accepted.revision], ...(isPinned ? Object.values(app.revisions) : [])];
  return candidates.find((revision) => revision?.source === sourceOf(spec));
}

/** Drops the revisions that are neither accepted nor `inUse`. The same ledger when there are none. */
export function withRevisionsInUse(app: ApplicationLedger, inUse: (string | undefined)[]): ApplicationLedger {
  const revisions = keepOnly(app.revisions, (_, key) => key === app.accepted.revision || inUse.includes(key));
  if (revisions === app.revisions) return app;
  const running = Object.values(revisions).flatMap(uploadsOf);
  // Prefer the oldest dropped revision, which is the last that fully rolled out, and then the newest of the others.
  const [proven, ...tried] = Object.entries(app.revisions).flatMap(([key, one]) => (revisions[key] ? [] : one));
  const dropped = [...(proven ? [proven] : []), ...tried.toReversed()].flatMap(uploadsOf);
  const former = new Map([...dropped, ...(app.formerUploads ?? [])].map((upload) => [upload.digest, upload]));
  for (const { digest } of running) former.delete(digest);
  const perRevision = Math.max(1, ...Object.values(app.revisions).map((one) => uploadsOf(one).length));
  const formerUploads = [...former.values()].slice(0, mostFormerRevisions * perRevision);
  return { ...app, revisions, formerUploads: formerUploads.length > 0 ? formerUploads : undefined };
}
