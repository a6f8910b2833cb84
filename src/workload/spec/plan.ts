/** The spec planner: the ledger writes that take an Application's spec in, whole or not at all. */
import type { Application } from '../../api/application.ts';
import { sameJson, sha256 } from '../../api/digest.ts';
import type { Model } from '../../api/model.ts';
import { mapValues, own } from '../../api/records.ts';
import { revisionsWith } from '../../lifecycle/hooks/kept-config.ts';
import {
  type Accepted,
  type ApplicationLedger,
  acceptedRevision,
  applicationKey,
  type Revision,
} from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import type { Values } from '../../lifecycle/ledger/values.ts';
import { change, type LedgerWrite } from '../../lifecycle/ledger/writes.ts';
import { isStillOffered, withPinnedOffers } from '../../lifecycle/relations/consent.ts';
import { returningUnits, revived } from '../../lifecycle/removal/inheritance.ts';
import { removalPolicy } from '../../lifecycle/removal/policy.ts';
import { markLeavers, withStorageIds } from '../../lifecycle/scaling/roster.ts';
import {
  optionUris,
  type ReadableSecrets,
  withRevocations,
  withUserSecrets,
} from '../../lifecycle/secrets/user-secrets.ts';
import type { ImageSettings } from '../objects/images.ts';
import type { Identity } from '../objects/names.ts';
import { type Newcomer, predecessorOf } from '../volumes/predecessor.ts';
import { accept, type Proposal, withinRights } from './acceptance.ts';
import type { ConfigSources } from './secret-refs.ts';
import { succeeding } from './succession.ts';

export interface SpecInputs extends Newcomer {
  ledgers: Ledgers;
  object: Application;
  model: Model;
  sources: ConfigSources;
  readable: ReadableSecrets;
  kubernetes: string;
  images: ImageSettings;
  admission?: Proposal['admission'];
  newTicketKey(): string;
  now: number;
}

export interface SpecPlan {
  /** The ledger once the spec is in force. */
  app: ApplicationLedger;
  /** Empty if the spec is in force already. */
  writes: LedgerWrite[];
}

/** A new application's instance id. It comes from the UID, so that a write whose reply was lost repeats its name. */
export const firstInstance = (object: Application | undefined): string =>
  sha256(object?.metadata.uid ?? '').slice(0, 8);

/** An application ledger with no units, charms or data in it. */
export function emptyLedger(identity: Identity, accepted: Accepted, ticketKey: string): ApplicationLedger {
  return {
    kind: 'application',
    ...identity,
    ticketKey,
    accepted,
    revisions: {},
    roster: {},
    storageIds: [],
    term: 0,
    bags: {},
    secrets: {},
    actions: {},
    nextActionId: 1,
    rolled: 0,
  };
}

export const firstLedger = (
  identity: Identity,
  accepted: Accepted,
  object: Application,
  ticketKey: string,
): ApplicationLedger => ({
  ...emptyLedger(identity, accepted, ticketKey),
  cleared: object.spec.waitFor?.length ? undefined : true,
});

export function withAccepted(app: ApplicationLedger, accepted: Accepted, revision: Revision): ApplicationLedger {
  if (!app.restored && accepted === app.accepted && sameJson(app.revisions[accepted.revision], revision)) return app;
  const revisions = revisionsWith(app, accepted.revision, revision);
  const lastLocalNumber = Math.max(app.lastLocalNumber ?? 0, revision.localNumber ?? 0) || undefined;
  return withStorageIds({ ...app, accepted, revisions, lastLocalNumber, restored: undefined });
}

/**
 * Whose ledger the spec goes into: that of the running application, of a removed one that it continues, or a new one.
 * Throws a Refusal if it would start empty beside volumes that it may have meant.
 */
export function identify(inputs: SpecInputs): Identity {
  const { ledgers, object, modelUuid } = inputs;
  const { namespace: model = '', name } = object.metadata;
  const known = ledgers.named(model, name) ?? predecessorOf(ledgers, inputs);
  return { model, name, modelUuid: known?.modelUuid ?? modelUuid, instance: known?.instance ?? firstInstance(object) };
}

/**
 * Plans the writes that accept a spec, or throws a Refusal with the cause and the fix. `planRefused` says what happens
 * then.
 */
export function planSpec(inputs: SpecInputs, identity: Identity, values: Values): SpecPlan {
  const { ledgers, object, model, sources, now } = inputs;
  const key = applicationKey(identity);
  const stored = ledgers.application(key);
  const running = stored?.gone ? undefined : stored;
  const revision = succeeding(running, inputs);
  const accepted = accept({
    application: object,
    identity,
    model: model.spec,
    revision,
    fromSecrets: { ...sources.values, ...optionUris(stored, sources.granted) },
    before: running?.accepted,
    related: running && {
      links: ledgers.links(key),
      charm: acceptedRevision(running).charm,
      base: acceptedRevision(running).base,
      isRestored: running.restored,
    },
    kubernetes: inputs.kubernetes,
    images: inputs.images,
    admission: inputs.admission,
  });
  const fresh = () => firstLedger(identity, accepted, object, inputs.newTicketKey());
  const base = running ?? (stored ? revived(stored, fresh()) : fresh());
  const pinned = withPinnedOffers(ledgers, withAccepted(base, accepted, revision));
  // Set surplus units to dying in the same write, so that a unit which is to leave never sees the new config.
  const scaled = markLeavers(pinned, accepted.scale, removalPolicy(object.spec.removal, model.spec.removal), now);
  const granted = withUserSecrets(ledgers, scaled, sources.granted, values);
  const app = withRevocations(ledgers, granted, object.spec.secrets, inputs.readable);
  const returning = stored?.gone ? returningUnits(ledgers, app, now) : [];
  const unitWrites = returning.flatMap((unit) => change(ledgers.unit(key, unit.number), unit));
  return { app, writes: [...unitWrites, ...change(stored, app)] };
}

/** The ledger while its spec is refused. The old spec runs on, but withdrawn rights, offers and grants go at once. */
export function planRefused(
  app: ApplicationLedger,
  { ledgers, object: { spec }, model, readable }: Pick<SpecInputs, 'ledgers' | 'object' | 'model' | 'readable'>,
): ApplicationLedger {
  const offers = mapValues(app.accepted.offers, (entries, endpoint) =>
    entries.filter((entry) => isStillOffered(app, endpoint, entry, own(spec.offers ?? {}, endpoint)?.models ?? [])),
  );
  const accepted = { ...withinRights(app.accepted, spec, model.spec), offers };
  const narrowed = sameJson(accepted, app.accepted) ? app : { ...app, accepted };
  return withRevocations(ledgers, narrowed, spec.secrets, readable);
}
