/** `configFrom` without a key: a Kubernetes Secret, followed as a Juju user secret. */
import { sha256 } from '../api/digest.ts';
import type { Books } from './books.ts';
import { type ApplicationLedger, applicationKey, type SecretRecord } from './ledger.ts';
import { keepOnly } from './records.ts';
import { withContent } from './secret-changes.ts';
import { isTracked } from './secret-duties.ts';
import type { Values } from './values.ts';

/** Hex digits are all valid in a secret's id. */
export const userSecretId = (instance: string, option: string): string => sha256(`${instance}/${option}`).slice(0, 20);

/** `contents` is by option, with values in base64. Revisions that no unit tracks are pruned. */
export function withUserSecrets(
  books: Books,
  app: ApplicationLedger,
  contents: Map<string, Record<string, string>>,
  values: Values,
): ApplicationLedger {
  let secrets = keepOnly(app.secrets, ({ owner, option = '' }) => owner !== 'user' || contents.has(option));
  for (const [option, content] of contents) {
    const id = userSecretId(app.instance, option);
    const before: SecretRecord = secrets[id] ?? { owner: 'user', option, latest: 0, revisions: {}, grants: [] };
    const secret = withContent(before, content, values);
    if (secret === before) continue;
    const isNeeded = (revision: number) =>
      revision === secret.latest || isTracked(books, applicationKey(app), id, revision);
    secrets = {
      ...secrets,
      [id]: { ...secret, revisions: keepOnly(secret.revisions, (_, number) => isNeeded(Number(number))) },
    };
  }
  return secrets === app.secrets ? app : { ...app, secrets };
}
