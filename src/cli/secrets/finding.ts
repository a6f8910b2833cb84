/** Finds a user secret by its name, its id or its URI. */
import type { Secret } from '../../api/kubernetes.ts';
import { labels } from '../../api/names.ts';
import { suggest } from '../../charm/suggest.ts';
import { secrets } from '../../kube/resources.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import type { Ledgers } from '../../lifecycle/ledger/ledger-index.ts';
import { userSecretId } from '../../lifecycle/secrets/user-secrets.ts';
import { loadLedgers, type StateOptions } from '../cluster/ledgers.ts';
import { ifAnswered } from '../cluster/models.ts';
import { requireModel, type Session } from '../cluster/session.ts';
import { nameOf, readableSelector } from './stored.ts';

export const idIn = (text: string): string | undefined =>
  /^(?:secret:(?:\/\/[0-9a-f-]{36}\/)?)?([0-9a-v]{20})$/.exec(text)?.[1];

export const userSecrets = ({ kube, namespace }: Session): Promise<Secret[]> =>
  kube.list(secrets, { namespace, labelSelector: readableSelector });

/** Undefined if the caller cannot read them, or the state namespace is another. A tenant's have no values. */
export async function ledgersIfAny({ kube, namespace }: Session, options: StateOptions): Promise<Ledgers | undefined> {
  const ledgers = await ifAnswered(loadLedgers(kube, [namespace], options));
  return ledgers?.model(namespace) ? ledgers : undefined;
}

export const applicationsIn = (ledgers: Ledgers | undefined, model: string): ApplicationLedger[] =>
  ledgers?.applicationsIn(model).filter(({ gone }) => !gone) ?? [];

/** The ledgers know the ids that options were given before Secrets had their own. */
export function matching(all: Secret[], text: string, apps: ApplicationLedger[] = []): Secret | undefined {
  const id = idIn(text) ?? '';
  const behind = apps.find((app) => app.secrets[id]?.option !== undefined)?.secrets[id]?.secretName;
  return (
    all.find(({ metadata }) => userSecretId(metadata) === id || metadata.name === behind) ??
    all.find((secret) => nameOf(secret) === text)
  );
}

/** The error for a secret that is not among `all`. */
export async function noSuchSecret(session: Session, text: string, all: Secret[]): Promise<Error> {
  await requireModel(session);
  const { kube, namespace } = session;
  const id = idIn(text);
  const isHidden =
    /^[a-z0-9][a-z0-9.-]*$/.test(text) &&
    !all.some(({ metadata }) => metadata.name === text) &&
    (await kube.get(secrets, { namespace, name: text }));
  const hint = isHidden
    ? `the Secret of that name lacks the label ${labels.readable}=true`
    : suggest(text, all.map(nameOf));
  return new Error(`secret ${JSON.stringify(id ?? text)} not found in model ${namespace}${id ? '' : `; ${hint}`}`);
}

export async function findUserSecret(session: Session, text: string, options: StateOptions): Promise<Secret> {
  const all = await userSecrets(session);
  const found = matching(all, text);
  if (found) return found;
  const id = idIn(text);
  const apps = id ? applicationsIn(await ledgersIfAny(session, options), session.namespace) : [];
  const byFormerId = matching(all, text, apps);
  if (byFormerId) return byFormerId;
  const owner = apps.find(({ secrets }) => id && secrets[id] && secrets[id].owner !== 'user');
  if (owner) throw new Error(`permission denied: secret ${id} is ${owner.name}'s, and only its charm may change it`);
  throw await noSuchSecret(session, text, all);
}
