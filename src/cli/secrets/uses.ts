/** How Applications use a readable Secret, and waiting until the operator has caught up with one. */
import type { Application } from '../../api/application.ts';
import type { Secret } from '../../api/kubernetes.ts';
import { hasTrait } from '../../api/reasons.ts';
import { about, ready, type Verdict, waiting, worst } from '../../api/verdict.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { applications, secrets } from '../../kube/resources.ts';
import type { ApplicationLedger } from '../../lifecycle/ledger/ledger.ts';
import { isGranted, userSecretId } from '../../lifecycle/secrets/user-secrets.ts';
import { withheldSecret } from '../../views/disclosure/withheld.ts';
import type { ApplyOptions } from '../cluster/change.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { standingOf } from '../cluster/outage.ts';
import type { Session } from '../cluster/session.ts';
import { until } from '../cluster/waiting.ts';
import { ledgersIfAny } from './finding.ts';
import { checksumOf } from './stored.ts';

/** The options that `configFrom` fills with the Secret's URI. */
export const optionsWithUri = ({ spec: { configFrom = {} } }: Application, name: string): string[] =>
  Object.entries(configFrom).flatMap(([option, from]) =>
    from.secretName === name && from.key === undefined ? option : [],
  );

export const grants = (object: Application, name: string): boolean =>
  object.spec.secrets?.includes(name) || optionsWithUri(object, name).length > 0;

/** The fields that cannot do without the Secret. */
export function fieldsNeeding(
  { spec: { configFrom = {}, resources = {}, charm } }: Application,
  name: string,
): string[] {
  const among = (field: string, entries: Record<string, { secretName?: string }>) =>
    Object.entries(entries).flatMap(([key, { secretName }]) => (secretName === name ? `${field}.${key}` : []));
  return [...among('spec.configFrom', configFrom), ...among('spec.resources', resources), ...among('spec', { charm })];
}

/** A tenant's outline of the ledger has the checksum of the withheld Secret. */
function holds(app: ApplicationLedger, secret: Secret): boolean {
  const id = userSecretId(secret.metadata);
  const record = app.secrets[id];
  const digest = record?.revisions[record.latest]?.content.digest;
  return isGranted(app, id) && [secret, withheldSecret(secret)].some((one) => checksumOf(one) === digest);
}

/** How long a status that reports a missing Secret may be from before this command wrote that Secret. */
const statusLagMs = 3000;

/**
 * Waits until the applications that are granted the Secret can read its present content, so that the next command
 * finds it there. Warns of those that cannot follow it now. If it cannot read the ledgers, it cannot tell, and returns.
 */
export async function untilFollowed(
  session: Session,
  { metadata }: Secret,
  options: StateOptions & ApplyOptions,
  only?: string[],
): Promise<void> {
  const { kube, namespace, onProgress } = session;
  const startedAt = Date.now();
  const awaited = async (object: Application): Promise<Verdict | undefined> => {
    const subject = `application/${object.metadata.name}`;
    const standing = await standingOf(session, object);
    const isHeld =
      object.status?.paused ||
      hasTrait(standing, 'lostState') ||
      ((hasTrait(standing, 'refusesSpec') || hasTrait(standing, 'failsCheck')) && Date.now() > startedAt + statusLagMs);
    if (!isHeld)
      return about(subject, waiting('NotObserved', standing.kind === 'ready' ? 'not taken in yet' : standing.message));
    onProgress({ kind: 'warning', message: `${subject} does not get this yet: ${standing.message}` });
    return undefined;
  };
  const look = async () => {
    const all = (await ifAllowed(kube.list(applications, { namespace }))) ?? [];
    const granted = all.filter(
      (one) =>
        grants(one, metadata.name) && !one.metadata.deletionTimestamp && (only?.includes(one.metadata.name) ?? true),
    );
    if (granted.length === 0) return ready('Seen', '');
    const [secret, ledgers] = await Promise.all([kube.get(secrets, metadata), ledgersIfAny(session, options)]);
    // An application that has no ledger yet will start with the present content.
    const behind = granted.filter((object) => {
      const app = ledgers?.named(namespace, object.metadata.name);
      return app && secret && !holds(app, secret);
    });
    return worst(await Promise.all(behind.map(awaited))) ?? ready('Seen', '');
  };
  const { timeout = '1m' } = options;
  await session.interruptible((signal) => until(session, `secret/${metadata.name}`, look, { timeout, signal }));
}
