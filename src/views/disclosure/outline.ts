/**
 * A model's own ledgers, as its tenant may see them: enough for the planners to give the same hooks. Fields are copied
 * by name, so one that is added to a ledger is withheld until it is added here.
 */
import type { Application } from '../../api/application.ts';
import { sameJson } from '../../api/digest.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { mapValues, own, pick } from '../../api/records.ts';
import { coerce } from '../../charm/coerce.ts';
import { configDigest } from '../../lifecycle/hooks/facts.ts';
import {
  type Accepted,
  type ActionRecord,
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type Bag,
  type Bags,
  type Failure,
  type ResourceRecord,
  type Revision,
  type SecretRecord,
  type UnitLedger,
} from '../../lifecycle/ledger/ledger.ts';
import { inline, mapText } from '../../lifecycle/ledger/values.ts';
import { secretUri } from '../../lifecycle/secrets/access.ts';
import type { Value } from '../../protocol/job.ts';
import { withheldOption, withheldSecret, withheldValue } from './withheld.ts';

/** Gives a databag's or a secret's value as it is to be disclosed. Without one, all are withheld. */
export type Reveal = ((owner: ApplicationKey, value: Value) => Value) | undefined;

const withoutText = ({ digest, bytes }: Value): Value => ({ digest, bytes });

export const bagsOutline = (owner: ApplicationKey, bags: Bags, reveal: Reveal): Bags =>
  mapValues(bags, ({ version, value }): Bag => ({ version, value: reveal?.(owner, value) ?? withheldValue }));

/** Keeps the values that the spec shows anyway, and user secrets' URIs. A refused spec does not say where older ones came from. */
function configOutline(app: ApplicationLedger, object: Application | undefined): Accepted['config'] {
  const { config = {}, configFrom = {} } = object?.spec ?? {};
  const options = app.revisions[app.accepted.revision]?.charm.options ?? {};
  const uris = Object.entries(app.secrets)
    .filter(([, { owner }]) => owner === 'user')
    .flatMap(([id]) => [`secret:${id}`, secretUri(app.modelUuid, id)]);
  return mapValues(app.accepted.config, (value, option) => {
    const [{ type = 'string' } = {}, source] = [own(options, option), own(configFrom, option)];
    const isShown = source
      ? source.key === undefined && uris.includes(String(value))
      : sameJson(value, coerce(type, own(config, option)));
    return isShown ? value : withheldOption(type, source);
  });
}

function resourceOutline(resource: ResourceRecord): ResourceRecord {
  if (resource.type === 'oci-image') return pick(resource, 'type', 'image');
  return 'stored' in resource ? { type: 'file', stored: withoutText(resource.stored) } : resource;
}

const revisionOutline = ({ archive, resources, charmhub, edits, keptConfig, ...revision }: Revision): Revision => ({
  ...pick(revision, 'charm', 'source', 'localNumber', 'base'),
  archive: 'stored' in archive ? { stored: withoutText(archive.stored) } : archive,
  resources: mapValues(resources, resourceOutline),
  charmhub: charmhub && { ...charmhub, resources: mapValues(charmhub.resources, resourceOutline) },
  edits: edits && withoutText(edits),
  keptConfig: keptConfig && mapValues(keptConfig, () => null),
});

const contentOf = ({ data = {} }: Secret): Value => withoutText(inline(mapText(Object.entries(data))));

/** A revision that holds what its Secret does is said to hold what the withheld one does, so a command can still compare them. */
function secretOutline(owner: ApplicationKey, record: SecretRecord, { reveal, secrets }: Viewing): SecretRecord {
  const followed = secrets.find(({ metadata }) => metadata.name === record.secretName);
  const standIn = ({ digest }: Value) =>
    followed && contentOf(followed).digest === digest ? contentOf(withheldSecret(followed)) : withheldValue;
  return {
    ...pick(record, 'owner', 'secretName', 'options', 'option', 'revoked', 'label', 'description', 'inherited'),
    ...pick(record, 'rotate', 'rotatesAt', 'createdAt', 'updatedAt', 'latest', 'grants'),
    revisions: mapValues(record.revisions, (revision) => ({
      ...pick(revision, 'createdAt', 'expiresAt', 'remindedAt', 'obsolete'),
      content: reveal?.(owner, revision.content) ?? standIn(revision.content),
    })),
  };
}

const actionOutline = ({ finished, ...action }: ActionRecord): ActionRecord => ({
  ...pick(action, 'id', 'name', 'secrets', 'unit', 'started'),
  params: withheldValue,
  finished: finished && { ...pick(finished, 'at', 'failure'), log: [] },
});

export interface Viewing {
  object: Application | undefined;
  /** The model's readable Secrets. */
  secrets: Secret[];
  reveal: Reveal;
}

function applicationOutline(app: ApplicationLedger, viewing: Viewing): ApplicationLedger {
  const { accepted, leaderSettings } = app;
  const key = applicationKey(app);
  return {
    ...pick(app, 'kind', 'model', 'modelUuid', 'name', 'instance', 'lastLocalNumber', 'roster', 'forgottenIncarnation'),
    ...pick(app, 'storageIds', 'volumes', 'cleared', 'leader', 'term', 'nextActionId', 'status', 'rolled'),
    ...pick(app, 'restored', 'removal', 'gone', 'formerCharm', 'writtenOff'),
    ticketKey: '',
    // All but its config is a copy of a spec.
    accepted: {
      ...accepted,
      config: configOutline(app, viewing.object),
      template: { ...accepted.template, pod: pick(accepted.template.pod, 'metadata') },
    },
    revisions: mapValues(app.revisions, revisionOutline),
    formerUploads: app.formerUploads?.map(withoutText),
    leaderSettings: leaderSettings && { version: leaderSettings.version, value: withheldValue },
    bags: bagsOutline(key, app.bags, viewing.reveal),
    secrets: mapValues(app.secrets, (record) => secretOutline(key, record, viewing)),
    actions: mapValues(app.actions, actionOutline),
  };
}

/** Gives a function that turns the digest of a unit's config into that of its outline, or into none if it is out of date. */
function digestTranslator(app: ApplicationLedger, outline: ApplicationLedger): (told: string) => string {
  const digestsOf = ({ accepted, revisions }: ApplicationLedger) =>
    Object.values(revisions).map((revision) => configDigest(accepted, revision));
  const [real, shown] = [digestsOf(app), digestsOf(outline)];
  return (told) => told.replace(/^[^@]*/, (digest) => shown[real.indexOf(digest)] ?? '');
}

function unitOutline(unit: UnitLedger, translate: (told: string) => string, reveal: Reveal): UnitLedger {
  const failureOutline = (failure?: Failure) => failure && { ...failure, config: translate(failure.config) };
  return {
    ...pick(unit, 'kind', 'application', 'number', 'incarnation', 'seq', 'dead', 'ports', 'pendingStorage', 'status'),
    ...pick(unit, 'charmSetStatus', 'workloadVersion', 'tracking', 'revokedTerm'),
    told: { ...unit.told, config: unit.told.config && translate(unit.told.config) },
    failure: failureOutline(unit.failure),
    workloadFailure: failureOutline(unit.workloadFailure),
    bags: bagsOutline(unit.application, unit.bags, reveal),
    history: unit.history.slice(-1),
  };
}

/** An application and its units. `app` must have its units' outboxes folded in. */
export function outlineOf(
  app: ApplicationLedger,
  units: UnitLedger[],
  viewing: Viewing,
): (ApplicationLedger | UnitLedger)[] {
  const outline = applicationOutline(app, viewing);
  const translate = digestTranslator(app, outline);
  return [outline, ...units.map((unit) => unitOutline(unit, translate, viewing.reveal))];
}
