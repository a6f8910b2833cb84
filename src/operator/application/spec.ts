/** Takes an Application's spec into its ledger, whole or not at all. */

import { randomBytes } from 'node:crypto';
import type { Application } from '../../api/application.ts';
import { sameJson, sha256 } from '../../api/digest.ts';
import type { Model } from '../../api/model.ts';
import { Refusal, unlessRefused } from '../../api/verdict.ts';
import { CharmError } from '../../charm/charm.ts';
import { CommitRefused } from '../../lifecycle/commit-refused.ts';
import { revisionsWith } from '../../lifecycle/kept-config.ts';
import {
  type Accepted,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Revision,
} from '../../lifecycle/ledger.ts';
import { markLeavers, withStorageIds } from '../../lifecycle/roster.ts';
import { withUserSecrets } from '../../lifecycle/user-secrets.ts';
import { type Values, valuesIn } from '../../lifecycle/values.ts';
import { accept, narrowed } from '../../workload/acceptance.ts';
import type { Identity } from '../../workload/marks.ts';
import { withResources } from '../../workload/resources.ts';
import { policyFor } from '../agents/scene.ts';
import type { Operator } from '../context.ts';
import { readableData, readableValue } from '../readable-secrets.ts';
import { loadCharm } from './charm-loader.ts';
import { ensureChildren } from './children.ts';
import { confirmCurrent } from './confirm.ts';

/** From the UID, so that a write whose reply was lost is repeated under the same name. */
export const firstInstance = (object: Application | undefined): string =>
  sha256(object?.metadata.uid ?? '').slice(0, 8);

export function newLedger(identity: Identity, accepted: Accepted, object: Application): ApplicationLedger {
  return {
    kind: 'application',
    ...identity,
    ticketKey: randomBytes(24).toString('base64url'),
    accepted,
    revisions: {},
    roster: {},
    storageIds: [],
    cleared: object.spec.waitFor?.length ? undefined : true,
    term: 0,
    bags: {},
    secrets: {},
    actions: {},
    nextActionId: 1,
    rolled: 0,
  };
}

export function withAccepted(app: ApplicationLedger, accepted: Accepted, revision: Revision): ApplicationLedger {
  if (!app.restored && accepted === app.accepted && sameJson(app.revisions[accepted.revision], revision)) return app;
  const revisions = revisionsWith(app, accepted.revision, revision);
  return withStorageIds({ ...app, accepted, revisions, restored: undefined });
}

function configSources(op: Operator, { metadata: { namespace = '' }, spec }: Application) {
  const single: [string, string][] = [];
  const whole = new Map<string, Record<string, string>>();
  for (const [option, { secretName, key }] of Object.entries(spec.configFrom ?? {})) {
    if (key === undefined) whole.set(option, readableData(op, namespace, secretName));
    else single.push([option, readableValue(op, namespace, secretName, key)]);
  }
  return { fromSecrets: Object.fromEntries(single), whole };
}

/** A file is fetched only when a hook asks for it, but an address that may not be used is refused now. */
async function checkFileAddresses(op: Operator, { spec }: Application): Promise<void> {
  for (const [name, { url, sha256 = '' }] of Object.entries(spec.resources ?? {})) {
    try {
      if (url) await op.charms.resolve({ url, sha256 });
    } catch (error) {
      throw error instanceof CharmError ? new Refusal('InvalidResource', `resource ${name}: ${error.message}`) : error;
    }
  }
}

const rightsOf = ({ accepted }: ApplicationLedger) => [accepted.trust, accepted.clusterRoles];

/** Before the write that sets off `config-changed`, in which a charm tries them. A later step reports a refusal. */
async function bindNewRights(op: Operator, before: ApplicationLedger, after: ApplicationLedger): Promise<void> {
  if (!sameJson(rightsOf(before), rightsOf(after)))
    await unlessRefused(async () => void (await ensureChildren(op, after)));
}

async function acceptWhole(op: Operator, object: Application, model: Model, modelUuid: string): Promise<void> {
  const { namespace = '', name } = object.metadata;
  const existing = op.books.named(namespace, name);
  const identity: Identity = existing ?? { model: namespace, modelUuid, name, instance: firstInstance(object) };
  const key = applicationKey(identity);
  const loaded = await loadCharm(op, object, existing);
  const revision = withResources(loaded.revision, object.spec);
  await checkFileAddresses(op, object);
  const { fromSecrets, whole } = configSources(op, object);

  const ledgerAfter = (before: ApplicationLedger | undefined, values: Values): ApplicationLedger => {
    const accepted = accept({
      application: object,
      identity,
      model: model.spec,
      revision,
      fromSecrets,
      before: before?.accepted,
      related: before && {
        links: op.books.links(key),
        // A backup's charm may be older than the relations.
        charm: (before.restored ? revision : acceptedRevision(before)).charm,
      },
      kubernetes: op.kubernetesVersion,
      images: op.images,
    });
    const app = withAccepted(before ?? newLedger(identity, accepted, object), accepted, revision);
    // In the same write, so that a unit which is to leave never hears of the new config.
    const staying = markLeavers(app, accepted.scale, policyFor(op, app), Date.now());
    return withUserSecrets(op.books, staying, whole, values);
  };
  const commit = () =>
    op.ledgers.locked(key, async () => {
      const before = op.books.application(key);
      if (before?.gone) return;
      const values = await op.values.draft(key, []);
      const after = ledgerAfter(before, values);
      if (after === before) return;
      if (before) await confirmCurrent(op, object, model);
      if (before) await bindNewRights(op, before, after);
      await values.save(valuesIn(after));
      await op.ledgers.write(before, after);
    });

  if (!loaded.read || !('stored' in revision.archive)) return commit();
  // A trial first, so that a spec that is refused stores no charm.
  ledgerAfter(op.books.application(key), await op.values.draft(key, []));
  await op.values.storeAhead(key, revision.archive.stored, loaded.read, commit);
}

/** Throws a Refusal, after taking away whatever rights the spec or the Model no longer gives. */
export async function acceptSpec(op: Operator, object: Application, model: Model, modelUuid: string): Promise<void> {
  try {
    await acceptWhole(op, object, model, modelUuid);
  } catch (error) {
    const app = op.books.named(model.metadata.name, object.metadata.name);
    if (app) {
      await op.ledgers.update(applicationKey(app), async (before) => {
        const accepted = narrowed(before.accepted, object.spec, model.spec);
        if (accepted === before.accepted) return before;
        await confirmCurrent(op, object, model);
        const after = { ...before, accepted };
        await bindNewRights(op, before, after);
        return after;
      });
    }
    throw error instanceof CommitRefused ? new Refusal('InvalidConfig', error.message) : error;
  }
}
