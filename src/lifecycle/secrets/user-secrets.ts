/** `configFrom` without a key: a Kubernetes Secret, followed as a Juju user secret. */
import { sha256 } from '../../api/digest.ts';
import { keepOnly } from '../../api/records.ts';
import { isKeptOption } from '../hooks/kept-config.ts';
import { type ApplicationLedger, applicationKey, type SecretRecord } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import type { Values } from '../ledger/values.ts';
import { withContent } from './changes.ts';
import { isTracked } from './duties.ts';

/** A stable id for the user secret behind an option. Hex digits are all valid in a Juju secret id. */
export const userSecretId = (instance: string, option: string): string => sha256(`${instance}/${option}`).slice(0, 20);

/**
 * Updates the user secrets to `contents`, which is by option and in base64. Drops old revisions that no unit tracks.
 */
export function withUserSecrets(
  ledgers: Ledgers,
  app: ApplicationLedger,
  contents: Map<string, Record<string, string>>,
  values: Values,
): ApplicationLedger {
  const key = applicationKey(app);
  const isInUse = (option: string) => contents.has(option) || isKeptOption(app, option);
  let secrets = keepOnly(app.secrets, ({ owner, option = '' }) => owner !== 'user' || isInUse(option));
  for (const [option, content] of contents) {
    const id = userSecretId(app.instance, option);
    // An option that comes back keeps its id, so it must not repeat a revision number that a unit still remembers.
    const remembered = ledgers.units(key).flatMap(({ tracking }) => tracking[id] ?? []);
    const latest = Math.max(0, ...remembered.flatMap(({ revision, announced }) => [revision, announced]));
    const before: SecretRecord = secrets[id] ?? { owner: 'user', option, latest, revisions: {}, grants: [] };
    const secret = withContent(before, content, values);
    const isNeeded = (revision: number) => revision === secret.latest || isTracked(ledgers, key, id, revision);
    const revisions = keepOnly(secret.revisions, (_, number) => isNeeded(Number(number)));
    if (revisions !== before.revisions) secrets = { ...secrets, [id]: { ...secret, revisions } };
  }
  return secrets === app.secrets ? app : { ...app, secrets };
}
