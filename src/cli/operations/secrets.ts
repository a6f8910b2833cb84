/** Lists and shows a model's secrets: its users', which are readable Secrets, and its charms', which are in ledgers. */
import type { Application } from '../../api/application.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { unitName } from '../../api/names.ts';
import { byText } from '../../api/records.ts';
import { timestamp } from '../../api/verdict.ts';
import { applications } from '../../kube/resources.ts';
import { type ApplicationLedger, applicationKey, type SecretRecord } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { liveGrants } from '../../lifecycle/secrets/access.ts';
import { userSecretId } from '../../lifecycle/secrets/user-secrets.ts';
import { loadLedgers, type StateOptions, textOf } from '../cluster/ledgers.ts';
import { requireModel, type Session } from '../cluster/session.ts';
import { applicationsIn, idIn, ledgersIfAny, matching, noSuchSecret, userSecrets } from '../secrets/finding.ts';
import { revisionsOf } from '../secrets/revisions.ts';
import { type Content, checksumOf, nameOf, notes, revisionOf, updatedAt } from '../secrets/stored.ts';
import { grants } from '../secrets/uses.ts';

export interface SecretView {
  id: string;
  /** A user secret's name, and that of its Kubernetes Secret. */
  name?: string;
  secretName?: string;
  /** A charm's secret's application or unit, and its label there. */
  owner?: string;
  label?: string;
  description?: string;
  revision: number;
  rotate?: string;
  rotates?: string;
  expires?: string;
  created: string;
  updated: string;
  /** `scope` is the relation over which a charm has granted it, as Juju names that. */
  grants: { application: string; unit?: string; scope?: string }[];
  revisions?: { revision: number; created: string; expires?: string }[];
  /** When revealed: the content of one revision, and the SHA-256 of the latest. */
  content?: Content;
  checksum?: string;
}

export interface SecretQuery {
  /** The revision whose content is wanted, if not the latest. It must exist. */
  revision?: number;
  reveal?: boolean;
}

function userSummary(secret: Secret, objects: Application[]): SecretView {
  const { metadata } = secret;
  return {
    id: userSecretId(metadata),
    name: nameOf(secret),
    secretName: metadata.name,
    description: metadata.annotations?.[notes.description],
    revision: revisionOf(secret),
    created: metadata.creationTimestamp ?? '',
    updated: updatedAt(secret),
    grants: objects.filter((one) => grants(one, metadata.name)).map((one) => ({ application: one.metadata.name })),
  };
}

interface CharmSecret {
  app: ApplicationLedger;
  record: SecretRecord;
  summary: SecretView;
}

const time = (ms?: number): string | undefined => (ms === undefined ? undefined : timestamp(ms));

/** Leaves out a unit's secret that only waits with its volume. One with no times is as old as its Application. */
function charmSecrets(ledgers: Ledgers, app: ApplicationLedger, objects: Application[]): CharmSecret[] {
  const deployed =
    objects.find(({ metadata }) => metadata.name === app.name)?.metadata.creationTimestamp ?? timestamp(0);
  return Object.entries(app.secrets).flatMap(([id, record]) => {
    const { owner, label, description, rotate, latest } = record;
    if (owner === 'user' || (owner !== 'application' && !app.roster[owner])) return [];
    const created = time(record.createdAt) ?? deployed;
    const summary = {
      ...{ id, owner: owner === 'application' ? app.name : unitName(app.name, owner), label, description },
      ...{
        revision: latest,
        rotate,
        rotates: time(record.rotatesAt),
        expires: time(record.revisions[latest]?.expiresAt),
      },
      ...{ created, updated: time(record.updatedAt) ?? created },
      grants: liveGrants(ledgers, app, record).map(({ relation: _, ...grant }) => grant),
    };
    return { app, record, summary };
  });
}

const charmSecretsIn = (ledgers: Ledgers, model: string, objects: Application[]): CharmSecret[] =>
  applicationsIn(ledgers, model).flatMap((app) => charmSecrets(ledgers, app, objects));

async function survey(session: Session, options: StateOptions) {
  const { kube, namespace } = session;
  const [users, objects, ledgers] = await Promise.all([
    userSecrets(session),
    kube.list(applications, { namespace }),
    ledgersIfAny(session, options),
  ]);
  if (!ledgers) await requireModel(session);
  const apps = applicationsIn(ledgers, namespace);
  const charms = ledgers && charmSecretsIn(ledgers, namespace, objects);
  return { users, objects, apps, charms };
}

function warnOfHidden({ onProgress }: Session, { stateNamespace }: StateOptions): void {
  const message = `charms' own secrets are left out: you cannot read the model's ledgers in namespace ${stateNamespace}, nor get them from its operator`;
  onProgress({ kind: 'warning', message });
}

const noSuchRevision = (id: string, revision: number): Error =>
  new Error(`secret revision "secret:${id}/${revision}" not found`);

async function userDetails(
  session: Session,
  secret: Secret,
  summary: SecretView,
  query: SecretQuery,
): Promise<SecretView> {
  const { revision = summary.revision, reveal } = query;
  const all = await revisionsOf(session.kube, secret);
  const chosen = all.find((one) => revisionOf(one) === revision);
  if (!chosen) throw noSuchRevision(summary.id, revision);
  const revisions = all.map((one) => ({
    revision: revisionOf(one),
    created: one.metadata.annotations?.[notes.storedAt] ?? updatedAt(one),
  }));
  return { ...summary, revisions, ...(reveal && { content: chosen.data ?? {}, checksum: checksumOf(secret) }) };
}

async function charmDetails(
  session: Session,
  { app, record, summary }: CharmSecret,
  query: SecretQuery & StateOptions,
): Promise<SecretView> {
  const { revision = record.latest, reveal } = query;
  const chosen = record.revisions[revision];
  // A charm may have removed its latest revision, and the secret can be shown all the same.
  if (!chosen && (reveal || query.revision !== undefined)) throw noSuchRevision(summary.id, revision);
  const revisions = Object.entries(record.revisions).map(([number, { createdAt, expiresAt }]) => ({
    revision: Number(number),
    created: time(createdAt) ?? summary.created,
    expires: time(expiresAt),
  }));
  if (!reveal || !chosen) return { ...summary, revisions };
  const content = JSON.parse(await textOf(session, applicationKey(app), chosen.content, query));
  return { ...summary, revisions, content, checksum: record.revisions[record.latest]?.content.digest };
}

/** User secrets first, by name. */
export async function listSecrets(
  session: Session,
  options: StateOptions & { revisions?: boolean },
): Promise<SecretView[]> {
  const { users, objects, charms } = await survey(session, options);
  if (!charms) warnOfHidden(session, options);
  const all = await Promise.all([
    ...users.map((secret) => {
      const summary = userSummary(secret, objects);
      return options.revisions ? userDetails(session, secret, summary, {}) : summary;
    }),
    ...(charms ?? []).map((one) => (options.revisions ? charmDetails(session, one, options) : one.summary)),
  ]);
  const rank = ({ owner = '', name, label, id }: SecretView) => `${owner} ${name ?? label ?? ''} ${id}`;
  return all.sort((a, b) => byText(rank(a), rank(b)));
}

/** Takes a name, a label, an id or a URI. Several charms or units may use one label, so it may find several. */
export async function showSecrets(
  session: Session,
  reference: string,
  query: SecretQuery & StateOptions,
): Promise<SecretView[]> {
  const { kube, namespace } = session;
  const { users, objects, apps, charms } = await survey(session, query);
  const secret = matching(users, reference, apps);
  if (secret) return [await userDetails(session, secret, userSummary(secret, objects), query)];
  const isMeant = ({ summary }: CharmSecret) => summary.id === idIn(reference) || summary.label === reference;
  const withValues = async () =>
    charmSecretsIn(await loadLedgers(kube, [namespace], { ...query, values: true }), namespace, objects);
  const found = (query.reveal && charms?.some(isMeant) ? await withValues() : (charms ?? [])).filter(isMeant);
  if (found.length > 0) return Promise.all(found.map((one) => charmDetails(session, one, query)));
  if (!charms) warnOfHidden(session, query);
  throw await noSuchSecret(session, reference, users);
}
