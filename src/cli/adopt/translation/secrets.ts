/** Juju's secrets: its users' become readable Secrets, and its charms' become records in ledgers. */
import type { ObjectMeta, Secret } from '../../../api/kubernetes.ts';
import { annotations, labels, splitUnit } from '../../../api/names.ts';
import { keepOnly } from '../../../api/records.ts';
import { timestamp } from '../../../api/verdict.ts';
import type { SecretRecord, SecretRevision, TrackedSecret } from '../../../lifecycle/ledger/ledger.ts';
import { mapText, type Values } from '../../../lifecycle/ledger/values.ts';
import { nameFrom } from '../../manifests/object-name.ts';
import { notes } from '../../secrets/stored.ts';
import type { Dump, DumpedApplication, DumpedSecret, DumpedUnit } from './dump.ts';
import type { HasHeard } from './heard.ts';
import { contentOf, type JujuModel, leads } from './juju-model.ts';

type Model = JujuModel<unknown>;

/** Reads `application-db` or `unit-db-0`. */
function entityOf(tag: string): { application: string; number?: number } | undefined {
  const [, kind, name = ''] = /^(application|unit)-(.+)$/.exec(tag) ?? [];
  return kind === 'application' ? { application: name } : splitUnit(name);
}

const unitTag = ({ name }: DumpedUnit): string => `unit-${name.replace('/', '-')}`;

const latestOf = ({ revisions }: DumpedSecret): number => Math.max(0, ...revisions.map(({ number }) => number));

const userSecretsIn = (dump: Dump): DumpedSecret[] =>
  dump.secrets.filter(({ owner, revisions }) => owner.startsWith('model-') && revisions.length > 0);

/** The first of these names that no Secret has, or only one that an earlier try at this adoption made. */
export const freeName = ({ secrets }: Model, wanted: string, otherwise: string): string =>
  secrets.some(({ metadata }) => metadata.name === wanted && !metadata.annotations?.[annotations.adopted])
    ? otherwise
    : wanted;

function secretNameOf(model: Model, { id, label }: DumpedSecret): string {
  const wanted = nameFrom([label.toLowerCase().slice(0, 200)]);
  const isShared = userSecretsIn(model.dump).some(
    (one) => one.id !== id && nameFrom([one.label.toLowerCase()]) === wanted,
  );
  const withId = nameFrom([wanted || 'secret', id]);
  return wanted && !isShared ? freeName(model, wanted, withId) : withId;
}

const grantedTo = (dump: Dump, application: string): DumpedSecret[] =>
  userSecretsIn(dump).filter(({ acl }) => acl[`application-${application}`]?.role === 'view');

export const grantedNames = (model: Model, application: string): string[] =>
  grantedTo(model.dump, application).map((secret) => secretNameOf(model, secret));

/** Each user secret, and its earlier revisions. Those cannot have Juju's names, since Juju's own are deleted. */
export function userSecrets(model: Model): Secret[] {
  return userSecretsIn(model.dump).flatMap((secret) =>
    secret.revisions.map((revision): Secret => {
      const { id, label, description } = secret;
      const name = secretNameOf(model, secret);
      const given = {
        [annotations.secretId]: id,
        [notes.name]: label === name ? '' : label,
        [notes.description]: description,
        [notes.autoPrune]: secret['auto-prune'] ? 'true' : '',
      };
      const own: ObjectMeta =
        revision.number === latestOf(secret)
          ? { name, labels: { [labels.readable]: 'true' }, annotations: keepOnly(given, Boolean) }
          : {
              name: `${id}-r${revision.number}`,
              labels: { [labels.revisionOf]: id },
              annotations: { [notes.storedAt]: timestamp(revision['create-time']) },
            };
      const numbered = { ...own.annotations, [notes.revision]: String(revision.number) };
      const metadata = { ...own, namespace: model.dump.config.name, annotations: numbered };
      return { apiVersion: 'v1', kind: 'Secret', metadata, data: contentOf(model, revision) };
    }),
  );
}

/** A grant's scope is its relation's key, as a tag: `web:in db:out` is `relation-web.in#db.out`. */
function grantsOf({ relations }: Dump, { acl }: DumpedSecret): SecretRecord['grants'] {
  return Object.entries(acl).flatMap(([subject, { role, scope }]) => {
    const relation = relations.find(({ key }) => scope === `relation-${key.replaceAll(':', '.').replace(' ', '#')}`);
    return relation && role === 'view' ? { relation: relation.id, unit: entityOf(subject)?.number } : [];
  });
}

/** The secrets that an application's charm owns, and the user secrets that it is granted. */
export function secretRecords(
  model: Model,
  app: DumpedApplication,
  hasHeard: HasHeard,
  values: Values,
): Record<string, SecretRecord> {
  const history = (secret: DumpedSecret, manager?: DumpedUnit) => {
    const revisions = secret.revisions.map((revision): [number, SecretRevision] => [
      revision.number,
      {
        content: values.keep(mapText(Object.entries(contentOf(model, revision) ?? {})), 'apart'),
        createdAt: revision['create-time'],
        expiresAt: revision['expire-time'],
        obsolete: (manager && hasHeard(manager, ['obsolete', secret.id, revision.number])) || undefined,
      },
    ]);
    return { latest: latestOf(secret), revisions: Object.fromEntries(revisions) };
  };
  const owned = model.dump.secrets.flatMap((secret): [string, SecretRecord][] => {
    const owner = entityOf(secret.owner);
    if (owner?.application !== app.name) return [];
    const manager = app.units.find((unit) =>
      owner.number === undefined ? leads(unit) : unitTag(unit) === secret.owner,
    );
    const record: SecretRecord = {
      owner: owner.number ?? 'application',
      label: secret.label || undefined,
      description: secret.description || undefined,
      rotate: secret['rotate-policy'].replace('never', '') || undefined,
      rotatesAt: secret['next-rotate-time'],
      createdAt: secret['create-time'],
      updatedAt: secret['update-time'],
      ...history(secret, manager),
      grants: grantsOf(model.dump, secret),
    };
    return [[secret.id, record]];
  });
  const granted = grantedTo(model.dump, app.name).map((secret): [string, SecretRecord] => [
    secret.id,
    { owner: 'user', secretName: secretNameOf(model, secret), options: [], ...history(secret), grants: [] },
  ]);
  return Object.fromEntries([...owned, ...granted]);
}

export function trackingOf(dump: Dump, unit: DumpedUnit, hasHeard: HasHeard): Record<string, TrackedSecret> {
  const tracked = dump.secrets.flatMap((secret): [string, TrackedSecret][] => {
    const consumer = secret.consumers.find((one) => one.consumer === unitTag(unit));
    if (!consumer) return [];
    const latest = latestOf(secret);
    const revision = consumer['current-revision'] || latest;
    const announced = hasHeard(unit, ['revision', secret.id, latest]) ? latest : revision;
    return [[secret.id, { revision, announced, label: consumer.label || undefined }]];
  });
  return Object.fromEntries(tracked);
}
