/** Writes a spec, waits until the operator has accepted it, and undoes the write if the operator refuses. */

import type { Application } from '../../api/application.ts';
import { sameJson } from '../../api/digest.ts';
import type { Condition } from '../../api/fields.ts';
import { withoutTracking } from '../../api/gitops.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { lastAppliedAnnotation } from '../../api/last-applied.ts';
import { hasTrait } from '../../api/reasons.ts';
import { mapValues } from '../../api/records.ts';
import { ready, stalled, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import type { Resource } from '../../kube/resources.ts';
import type { Standing } from '../../views/standing.ts';
import { difference } from '../manifests/merge-patch.ts';
import { type Manifest, requireValid } from '../manifests/schemas.ts';
import { standingOf } from './outage.ts';
import type { Session } from './session.ts';
import { until } from './waiting.ts';

export interface ApplyOptions {
  /** How long to wait for the operator, as a duration. */
  timeout?: string;
  /** Take it as a refusal if the operator would wait for a download or a Secret. */
  impatient?: boolean;
}

export type Specified = Manifest & { status?: { observedGeneration: number; conditions?: Condition[] } };

export interface Change<T extends Specified> {
  resource: Resource<T>;
  /** As it is now, if it exists. */
  before: T | undefined;
  after: Manifest;
  /** Set on an object that exists in the same write as its spec, and undone with it. Null removes one. */
  annotations?: Record<string, string | null>;
}

/** A change that the operator has accepted. The object need not be Ready yet. */
export interface Applied<T extends Specified> {
  /** Such as `application/web`. */
  subject: string;
  effect: 'created' | 'configured' | 'unchanged';
  resource: Resource<T>;
  /** As it was written. */
  object: T;
  /** What its status said once it was accepted. */
  verdict: Pick<Verdict, 'reason' | 'message'>;
}

export function manifestOf({ apiVersion, kind }: Resource<KubeObject>, { metadata, spec }: Manifest): Manifest {
  const { [lastAppliedAnnotation]: _, ...annotations } = metadata.annotations ?? {};
  const { name, namespace, labels } = metadata;
  const own = Object.keys(annotations).length > 0 ? annotations : undefined;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations: own }, spec };
}

/** Writes large integers as text, since `kubectl apply` rounds one that it changes. The operator converts them back. */
function fitForApply(manifest: Manifest): Manifest {
  const spec = manifest.kind === 'Application' ? (manifest as Application).spec : undefined;
  if (!spec?.config) return manifest;
  const config = mapValues(spec.config, (value) => (typeof value === 'bigint' ? String(value) : value));
  return { ...manifest, spec: { ...spec, config } };
}

/** The checked manifest of a change, as a dry run prints it for `kubectl apply` or for Git. */
export function dryRunManifest({ resource, before, after }: Change<Specified>): Manifest {
  const { labels, annotations } = after.metadata;
  const metadata = { ...after.metadata, labels: withoutTracking(labels), annotations: withoutTracking(annotations) };
  const manifest = manifestOf(resource, { ...after, metadata });
  requireValid(manifest);
  return before ? fitForApply(manifest) : manifest;
}

/** A Model's status only repeats the refusal of something in it, which a lower limit may be meant to cause. */
const isRefusal = ({ kind }: Resource<KubeObject>, verdict: Verdict): boolean =>
  kind !== 'Model' && verdict.kind === 'stalled' && hasTrait(verdict, 'refusesSpec');

export const subjectOf = ({ kind }: Resource<KubeObject>, { metadata }: KubeObject): string =>
  `${kind.toLowerCase()}/${metadata.name}`;

/** Sends only the fields that differ, so another writer's change to the rest survives. */
export async function write<T extends Specified>(
  { kube }: Session,
  { resource, before, after, annotations }: Change<T>,
): Promise<T> {
  const manifest = manifestOf(resource, after);
  requireValid(manifest);
  if (!before) return kube.create(resource, manifest as T);
  const subject = subjectOf(resource, after);
  if (before.metadata.deletionTimestamp) throw new Error(`${subject} is being removed: wait until it is gone`);
  if (!annotations && sameJson(before.spec, after.spec)) return before;
  const { uid } = before.metadata;
  const written = await kube.patch(resource, before.metadata, {
    metadata: { uid, annotations },
    spec: difference(before.spec, after.spec),
  });
  if (!written) throw new Error(`${subject} was deleted meanwhile`);
  return written;
}

async function undo<T extends Specified>(session: Session, change: Change<T>, written: T): Promise<void> {
  const { kube } = session;
  const { resource, before } = change;
  const { uid } = written.metadata;
  if (before) {
    const annotations = mapValues(change.annotations ?? {}, (_, key) => before.metadata.annotations?.[key] ?? null);
    await kube.patch(resource, written.metadata, {
      metadata: { uid, annotations },
      spec: difference(written.spec, before.spec),
    });
    return;
  }
  await kube.remove(resource, written.metadata, { uid });
  // Wait until it is gone: the next command is probably a corrected one, which creates the same name.
  const isGone = async () =>
    (await kube.get(resource, written.metadata))?.metadata.uid === uid
      ? waiting('NotObserved', 'it was refused, and is not gone yet')
      : ready('Gone', '');
  await until(session, subjectOf(resource, written), isGone, { timeout: '1m' });
}

async function look<T extends Specified>(session: Session, resource: Resource<T>, written: T): Promise<Standing> {
  const object = await session.kube.get(resource, written.metadata);
  if (!object) throw new Error(`${subjectOf(resource, written)} was deleted meanwhile`);
  return standingOf(session, object);
}

/** Waits until the operator accepts a spec that `write` has sent. If it refuses, undoes the write and throws. */
export async function confirm<T extends Specified>(
  session: Session,
  change: Change<T>,
  written: T,
  { timeout = '10m', impatient }: ApplyOptions,
): Promise<Applied<T>> {
  const { resource, before } = change;
  const subject = subjectOf(resource, written);
  const effect = before ? (before === written ? 'unchanged' : 'configured') : 'created';
  const decided = async () => {
    const verdict = await look(session, resource, written);
    if (impatient && hasTrait(verdict, 'failsCheck')) return stalled(verdict.reason, verdict.message);
    return hasTrait(verdict, 'undecided') || isRefusal(resource, verdict)
      ? verdict
      : ready(verdict.reason, verdict.message);
  };
  return session.interruptible(async (signal) => {
    const { kind, reason, message } = await until(session, subject, decided, { timeout, signal });
    if (kind === 'ready') return { subject, effect, resource, object: written, verdict: { reason, message } };
    // A spec that was refused already keeps the change, so that its faults can be fixed one at a time.
    const wasRefused = before !== undefined && (isRefusal(resource, verdictOf(before)) || before === written);
    if (wasRefused) throw new Error(`${subject} is still refused: ${message}`);
    await undo(session, change, written);
    throw new Error(`${subject} was refused, so nothing has changed: ${message}`);
  });
}

export async function applyChange<T extends Specified>(
  session: Session,
  change: Change<T>,
  options: ApplyOptions,
): Promise<Applied<T>> {
  return confirm(session, change, await write(session, change), options);
}

/** Waits until the changed object is Ready or Stalled. */
export function waitUntilSettled<T extends Specified>(
  session: Session,
  { subject, resource, object }: Applied<T>,
  { timeout }: ApplyOptions = {},
): Promise<Standing> {
  return session.interruptible((signal) =>
    until(session, subject, () => look(session, resource, object), { timeout, signal }),
  );
}
