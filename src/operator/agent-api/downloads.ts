/** What an agent may fetch: its own pod's charm and resources, and the large values of its snapshot. */

import { own } from '../../api/records.ts';
import { messageOf, printable } from '../../api/text.ts';
import { Refusal } from '../../api/verdict.ts';
import { CharmError } from '../../charm/charm.ts';
import type { Holding } from '../../charm/sources/cache.ts';
import { readableBags } from '../../lifecycle/hooks/job.ts';
import { leaderTerm } from '../../lifecycle/hooks/leadership.ts';
import { type ApplicationLedger, applicationKey, type Download, revisionOf } from '../../lifecycle/ledger/ledger.ts';
import type { Fetching } from '../../lifecycle/status/activity.ts';
import type { Value } from '../../protocol/job.ts';
import { imageResource } from '../../workload/spec/resources.ts';
import type { Operator } from '../context.ts';
import { credentialsIn } from '../state/readable-secrets.ts';
import { enqueueUnitStatus } from '../status/enqueue.ts';
import { type Caller, keyFor, ledgersOf } from './caller.ts';
import { charmHolding, mayYetArrive, resourceHolding } from './copies.ts';

/** Bytes, or the path of a file. Undefined for what does not exist, and for what the caller may not have. */
export type Content = Buffer | { path: string } | undefined;

export class SourceUnavailable extends Error {}

/** Downloads a charm or a resource, unless it is held. A job is waiting for it, so the Unit's status shows any problem. */
async function fetchFromSource(
  op: Operator,
  caller: Caller,
  what: Fetching['what'],
  download: Download,
  holding: Holding,
): Promise<Content> {
  const session = op.agents.get(keyFor(op, caller) ?? '', caller.unit, caller.uid);
  const note = (fetching: Fetching | undefined) => {
    if (!session) return;
    if (session.fetching?.problem !== fetching?.problem) enqueueUnitStatus(op, caller.model, caller.pod.metadata.name);
    session.fetching = fetching;
  };
  if (session?.fetching?.what !== what) note({ what });
  try {
    const path = await op.charms.fetchHeld(download, holding, () =>
      credentialsIn(op, caller.model, download.secretName),
    );
    note(undefined);
    return { path };
  } catch (error) {
    // A source that refuses must not fail the hook of a pod that has only come a moment before another pod's copy.
    const isFinal = isPermanent(error) && !mayYetArrive(op, holding);
    note(isFinal ? undefined : { what, problem: printable(messageOf(error), 512) });
    throw isFinal ? error : new SourceUnavailable(`cannot fetch ${what}: ${messageOf(error)}`);
  }
}

async function fromStore(op: Operator, app: ApplicationLedger, stored: Value): Promise<Content> {
  return { path: await op.charms.put(stored.digest, () => op.values.bytes(applicationKey(app), stored), app.model) };
}

export async function charmFor(op: Operator, caller: Caller): Promise<Content> {
  const app = ledgersOf(op, caller)?.app;
  if (!app) return undefined;
  const { archive } = revisionOf(app, caller.pod);
  if ('stored' in archive) return fromStore(op, app, archive.stored);
  return fetchFromSource(op, caller, 'its charm', archive.download, charmHolding(archive.download));
}

export async function resourceFor(op: Operator, caller: Caller, name: string): Promise<Content> {
  const app = ledgersOf(op, caller)?.app;
  const resource = app && own(revisionOf(app, caller.pod).resources, name);
  if (!app || !resource) return undefined;
  if (resource.type === 'oci-image') return Buffer.from(imageResource(resource, op.images.mirrors));
  if ('stored' in resource) return fromStore(op, app, resource.stored);
  return fetchFromSource(op, caller, `resource ${name}`, resource.download, resourceHolding(app, resource.download));
}

export const isPermanent = (error: unknown): boolean => error instanceof CharmError || error instanceof Refusal;

/** Gives a large value by its digest, but only one that this unit may read now: knowing the digest is not enough. */
export async function valueFor(op: Operator, caller: Caller, digest: string): Promise<Content> {
  const stored = ledgersOf(op, caller);
  if (!stored) return undefined;
  const { app, unit } = stored;
  const leads = leaderTerm(app, unit) !== undefined;
  const readable = [
    ...[unit.state, app.leaderSettings?.value, revisionOf(app, caller.pod).edits].flatMap((value) =>
      value ? [{ value, owner: unit.application }] : [],
    ),
    ...op.ledgers
      .links(unit.application)
      .filter(({ id }) => unit.told.relations[id])
      .flatMap((link) => readableBags(op.ledgers, app, unit, link, leads)),
  ];
  const found = readable.find(({ value }) => value.digest === digest);
  return found && op.values.bytes(found.owner, found.value);
}
