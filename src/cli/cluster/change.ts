/** Writes a spec, and stays until the operator has taken it. What the operator refuses is taken back. */

import type { Application } from '../../api/application.ts';
import { sameJson } from '../../api/digest.ts';
import type { Condition } from '../../api/fields.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import { lastAppliedAnnotation } from '../../api/last-applied.ts';
import { hasTrait } from '../../api/reasons.ts';
import { mapValues } from '../../api/records.ts';
import { ready, type Verdict, verdictOf, waiting } from '../../api/verdict.ts';
import type { Resource } from '../../kube/resources.ts';
import { difference } from '../manifests/merge-patch.ts';
import { type Manifest, requireValid } from '../manifests/schemas.ts';
import { standingOf, withAge } from '../status/standing.ts';
import { printData, printManifests } from '../terminal/output.ts';
import { note, say } from '../terminal/terminal.ts';
import { interruptible, until } from '../terminal/waiting.ts';
import type { Options, Session } from './session.ts';

export interface WriteOptions extends Options {
  dryRun?: boolean;
  wait?: boolean;
  timeout?: string;
}

export type Specified = Manifest & { status?: { observedGeneration: number; conditions?: Condition[] } };

export interface Change<T extends Specified> {
  resource: Resource<T>;
  /** As it is now, if it exists. */
  before: T | undefined;
  after: Manifest;
}

export function manifestOf({ apiVersion, kind }: Resource<KubeObject>, { metadata, spec }: Manifest): Manifest {
  const { [lastAppliedAnnotation]: _, ...annotations } = metadata.annotations ?? {};
  const { name, namespace, labels } = metadata;
  const own = Object.keys(annotations).length > 0 ? annotations : undefined;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations: own }, spec };
}

/** `kubectl apply` rounds a large integer that it changes. As text it is safe, and is read as the option's type. */
function fitForApply(manifest: Manifest): Manifest {
  const spec = manifest.kind === 'Application' ? (manifest as Application).spec : undefined;
  if (!spec?.config) return manifest;
  const config = mapValues(spec.config, (value) => (typeof value === 'bigint' ? String(value) : value));
  return { ...manifest, spec: { ...spec, config } };
}

export function printDryRun(
  { resource, before, after }: Change<Specified>,
  options: Options,
  first: object[] = [],
): void {
  const manifest = manifestOf(resource, after);
  requireValid(manifest);
  printManifests([...first, before ? fitForApply(manifest) : manifest], options.output);
}

const isRefusal = (verdict: Verdict): boolean => verdict.kind === 'stalled' && hasTrait(verdict, 'refusesSpec');

export const subjectOf = ({ kind }: Resource<KubeObject>, { metadata }: KubeObject): string =>
  `${kind.toLowerCase()}/${metadata.name}`;

/** Sends only the fields that differ, so another writer's change to the rest survives. */
export async function write<T extends Specified>(
  { kube }: Session,
  { resource, before, after }: Change<T>,
): Promise<T> {
  const manifest = manifestOf(resource, after);
  requireValid(manifest);
  if (!before) return kube.create(resource, manifest as T);
  const subject = subjectOf(resource, after);
  if (before.metadata.deletionTimestamp) throw new Error(`${subject} is being removed: wait until it is gone`);
  if (sameJson(before.spec, after.spec)) return before;
  const { uid } = before.metadata;
  const written = await kube.patch(resource, before.metadata, {
    metadata: { uid },
    spec: difference(before.spec, after.spec),
  });
  if (!written) throw new Error(`${subject} was deleted meanwhile`);
  return written;
}

async function takeBack<T extends Specified>({ kube }: Session, { resource, before }: Change<T>, written: T) {
  const { uid } = written.metadata;
  if (before) {
    await kube.patch(resource, written.metadata, { metadata: { uid }, spec: difference(written.spec, before.spec) });
    return;
  }
  await kube.remove(resource, written.metadata, { uid });
  // The next command is most likely the same one mended, and would find this in its way.
  const isGone = async () =>
    (await kube.get(resource, written.metadata))?.metadata.uid === uid
      ? waiting('NotObserved', 'it was refused, and is not gone yet')
      : ready('Gone', '');
  await until(subjectOf(resource, written), isGone, { timeout: '1m' });
}

async function look<T extends Specified>({ kube }: Session, resource: Resource<T>, written: T): Promise<Verdict> {
  const object = await kube.get(resource, written.metadata);
  if (!object) throw new Error(`${subjectOf(resource, written)} was deleted meanwhile`);
  return standingOf(kube, object);
}

/** Gives the operator's first word on a written spec, and throws if that is a refusal. */
export async function confirm<T extends Specified>(
  session: Session,
  change: Change<T>,
  written: T,
  { timeout = '10m' }: WriteOptions,
): Promise<Verdict> {
  const { resource, before } = change;
  const subject = subjectOf(resource, written);
  const decided = async () => {
    const verdict = await look(session, resource, written);
    return hasTrait(verdict, 'undecided') || isRefusal(verdict) ? verdict : ready(verdict.reason, verdict.message);
  };
  return interruptible(async (signal) => {
    const verdict = await until(subject, decided, { timeout, signal });
    if (verdict.kind === 'ready') return verdict;
    // Someone who mends a broken spec one fault at a time must be able to keep each step.
    const wasRefused = before !== undefined && (isRefusal(verdictOf(before)) || before === written);
    if (wasRefused) throw new Error(`${subject} is still refused: ${verdict.message}`);
    await takeBack(session, change, written);
    throw new Error(`${subject} was refused, so nothing has changed: ${verdict.message}`);
  });
}

export async function report<T extends Specified>(
  session: Session,
  { resource, before }: Change<T>,
  written: T,
  verdict: Verdict,
  options: WriteOptions,
): Promise<void> {
  const subject = subjectOf(resource, written);
  const tell = options.output ? note : say;
  tell(`${subject} ${before ? (before === written ? 'unchanged' : 'configured') : 'created'}`);
  if (options.wait) {
    const last = await interruptible((signal) =>
      until(subject, () => look(session, resource, written), { ...options, signal }),
    );
    if (last.kind === 'stalled') throw new Error(`${subject} is stalled: ${withAge(last)}`);
    tell(`${subject} is ready: ${last.message}`);
  } else if (hasTrait(verdict, 'noteworthy')) {
    note(`${subject}: ${verdict.message}`);
  }
  if (options.output) printData(await session.kube.get(resource, written.metadata), options.output);
}

export async function makeChange<T extends Specified>(
  session: Session,
  change: Change<T>,
  options: WriteOptions,
): Promise<void> {
  if (options.dryRun) return printDryRun(change, options);
  const written = await write(session, change);
  await report(session, change, written, await confirm(session, change, written, options), options);
}
