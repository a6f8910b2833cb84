/** Takes an Application's spec into its ledger, whole or not at all. */
import { randomBytes } from 'node:crypto';
import type { Application } from '../../../api/application.ts';
import { sameJson, sha256 } from '../../../api/digest.ts';
import type { Model } from '../../../api/model.ts';
import { someOf } from '../../../api/text.ts';
import { Refusal, unlessRefused } from '../../../api/verdict.ts';
import { CharmError } from '../../../charm/charm.ts';
import { together } from '../../../kube/together.ts';
import { CommitRefused } from '../../../lifecycle/hooks/commit-refused.ts';
import { revisionsWith } from '../../../lifecycle/hooks/kept-config.ts';
import {
  type Accepted,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Revision,
} from '../../../lifecycle/ledger/ledger.ts';
import { type Values, valuesIn } from '../../../lifecycle/ledger/values.ts';
import { withPinnedOffers } from '../../../lifecycle/relations/consent.ts';
import { returningUnits, revived } from '../../../lifecycle/removal/inheritance.ts';
import { markLeavers, missingNumbers, withStorageIds } from '../../../lifecycle/scaling/roster.ts';
import { withUserSecrets } from '../../../lifecycle/secrets/user-secrets.ts';
import type { Identity } from '../../../workload/objects/names.ts';
import { accept, narrowed } from '../../../workload/spec/acceptance.ts';
import { withResources } from '../../../workload/spec/resources.ts';
import { ownerId } from '../../../workload/volumes/ownership.ts';
import { leftBehind, type Newcomer, predecessorOf } from '../../../workload/volumes/predecessor.ts';
import { recordsOf } from '../../../workload/volumes/records.ts';
import type { Operator, View } from '../../context.ts';
import { keyOf } from '../../state/cluster.ts';
import { readableData, readableValue } from '../../state/readable-secrets.ts';
import { policyFor } from '../../state/unit-context.ts';
import { checkImports } from './attach.ts';
import { loadCharm } from './charm-loader.ts';
import { ensureChildren } from './children.ts';
import { confirmCurrent } from './confirm.ts';

/** From the UID, so that a write whose reply was lost is repeated under the same name. */
export const firstInstance = (object: Application | undefined): string =>
  sha256(object?.metadata.uid ?? '').slice(0, 8);

/** `former` is the removed application that it continues, if any. */
export function firstLedger(
  identity: Identity,
  accepted: Accepted,
  object: Application,
  former: ApplicationLedger | undefined,
): ApplicationLedger {
  const fresh: ApplicationLedger = {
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
  return former ? revived(former, fresh) : fresh;
}

export function withAccepted(app: ApplicationLedger, accepted: Accepted, revision: Revision): ApplicationLedger {
  if (!app.restored && accepted === app.accepted && sameJson(app.revisions[accepted.revision], revision)) return app;
  const revisions = revisionsWith(app, accepted.revision, revision);
  return withStorageIds({ ...app, accepted, revisions, restored: undefined });
}

function configSources(view: View, { metadata: { namespace = '' }, spec }: Application) {
  const single: [string, string][] = [];
  const whole = new Map<string, Record<string, string>>();
  for (const [option, { secretName, key }] of Object.entries(spec.configFrom ?? {})) {
    if (key === undefined) whole.set(option, readableData(view, namespace, secretName));
    else single.push([option, readableValue(view, namespace, secretName, key)]);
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

/** Says what became of the volumes that an earlier application of this name left. */
function reportStart(
  op: Operator,
  object: Application,
  newcomer: Newcomer,
  former: ApplicationLedger | undefined,
): void {
  const left = former
    ? recordsOf(former).map(({ name }) => name)
    : leftBehind(newcomer).map(({ metadata }) => metadata.name);
  const imports = Object.values(newcomer.spec.storage ?? {}).some(({ volumes }) => volumes?.length);
  if (former)
    op.events.record(
      object,
      'Normal',
      'VolumesReturned',
      `took back its secrets and its released volumes: ${someOf(left, 20)}`,
    );
  else if (left.length > 0 && !imports) {
    const message = `starts empty beside the volumes of another charm or an earlier model: ${someOf(left, 20)}`;
    op.events.record(object, 'Warning', 'StartedEmpty', message);
  }
}

async function acceptWhole(op: Operator, object: Application, model: Model, modelUuid: string): Promise<void> {
  const { namespace = '', name } = object.metadata;
  const existing = op.ledgers.named(namespace, name);
  const loaded = await loadCharm(op, object, existing);
  const revision = withResources(loaded.revision, object.spec);
  await checkFileAddresses(op, object);
  const { fromSecrets, whole } = configSources(op, object);
  const newcomer = {
    modelUuid,
    spec: object.spec,
    revision,
    volumes: op.cluster.volumes.by('application', keyOf(namespace, name)),
    passedOn: op.cluster.volumes.by('formerOwner', ownerId({ modelUuid, name })),
  };
  const former = existing ? undefined : predecessorOf(op.ledgers, newcomer);
  const { instance } = existing ?? former ?? { instance: firstInstance(object) };
  const identity: Identity = existing ?? { model: namespace, modelUuid, name, instance };
  const key = applicationKey(identity);

  const ledgerAfter = (stored: ApplicationLedger | undefined, values: Values): ApplicationLedger => {
    const before = stored?.gone ? undefined : stored;
    const accepted = accept({
      application: object,
      identity,
      model: model.spec,
      revision,
      fromSecrets,
      before: before?.accepted,
      related: before && {
        links: op.ledgers.links(key),
        charm: acceptedRevision(before).charm,
        isRestored: before.restored,
      },
      kubernetes: op.kubernetesVersion,
      images: op.images,
    });
    const app = withPinnedOffers(
      op.ledgers,
      withAccepted(before ?? firstLedger(identity, accepted, object, stored), accepted, revision),
    );
    // In the same write, so that a unit which is to leave never hears of the new config.
    const staying = markLeavers(app, accepted.scale, policyFor(op, app), op.now());
    return withUserSecrets(op.ledgers, staying, whole, values);
  };
  const commit = () =>
    op.ledgerStore.transaction(key, async (tx) => {
      const before = op.ledgers.application(key);
      // What was read outside the lock may have been removed, or swept, since.
      if (Boolean(before?.gone) !== Boolean(former)) return;
      const values = await op.values.draft(key, []);
      const after = ledgerAfter(before, values);
      if (after === before) return;
      if (before) await confirmCurrent(op, object, model);
      if (before && !former) await bindNewRights(op, before, after);
      await values.save(valuesIn(after));
      const units = former ? returningUnits(op.ledgers, after, op.now()) : [];
      await together(units.map((unit) => tx.write(op.ledgers.unit(key, unit.number), unit)));
      await tx.write(before, after);
      if (!existing) reportStart(op, object, newcomer, former);
    });

  // A ledger settles for good that it starts afresh, so a mistaken list must be refused before there is one.
  if (!existing && !former && leftBehind(newcomer).length + newcomer.passedOn.length > 0) {
    const trial = ledgerAfter(undefined, await op.values.draft(key, []));
    await checkImports(op, trial, missingNumbers(trial));
  }
  if (!loaded.read || !('stored' in revision.archive)) return commit();
  // A trial first, so that a spec that is refused stores no charm.
  ledgerAfter(op.ledgers.application(key), await op.values.draft(key, []));
  await op.values.storeAhead(key, revision.archive.stored, loaded.read, commit);
}

/** Throws a Refusal, after taking away whatever rights the spec or the Model no longer gives. */
export async function acceptSpec(op: Operator, object: Application, model: Model, modelUuid: string): Promise<void> {
  try {
    await acceptWhole(op, object, model, modelUuid);
  } catch (error) {
    const app = op.ledgers.named(model.metadata.name, object.metadata.name);
    if (app) {
      await op.ledgerStore.update(applicationKey(app), async (before) => {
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
