/** The data that a charm has published to the external end of a relation, as the keys of a Secret. */
import { podName } from '../../api/names.ts';
import type { Value } from '../../protocol/job.ts';
import type { ApplicationLedger, RelationRecord } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { parseMap } from '../ledger/values.ts';

/** Matches a secret's URI, also in quotes, as charm libraries that keep JSON in their databags write it. */
const secretId = /^"?secret:(?:\/\/[0-9a-f-]{36}\/)?([0-9a-v]{20})"?$/;
const asKey = (text: string): string =>
  text
    .replace(/[^-._a-zA-Z0-9]/g, '_')
    .replace(/^\.\.?/, '_')
    .slice(0, 253);

/**
 * The application's databag under its own keys, and each unit's under `APP-N.KEY`. A value that names a secret granted
 * to this relation also brings that secret's latest content: as `KEY.FIELD`, and as `FIELD` where that is free.
 */
export async function answersOf(
  ledgers: Ledgers,
  app: ApplicationLedger,
  record: RelationRecord,
  load: (value: Value) => Promise<string>,
): Promise<Map<string, Buffer>> {
  const units = ledgers.liveUnits(record.ends[0]?.application ?? '').sort((a, b) => a.number - b.number);
  const bags = [
    { prefix: '', bag: app.bags[record.id] },
    ...units.map(({ number, bags }) => ({ prefix: `${podName(app.name, number)}.`, bag: bags[record.id] })),
  ];
  const answers = new Map<string, Buffer>();
  const shortNames = new Map<string, Buffer>();
  for (const { prefix, bag } of bags) {
    for (const [key, text] of bag ? parseMap(await load(bag.value)) : []) {
      answers.set(asKey(prefix + key), Buffer.from(text));
      const secret = app.secrets[secretId.exec(text)?.[1] ?? ''];
      const isGranted = secret?.grants.some(({ relation, unit }) => relation === record.id && unit === undefined);
      const content = isGranted ? secret?.revisions[secret.latest]?.content : undefined;
      for (const [field, base64] of content ? parseMap(await load(content)) : []) {
        answers.set(asKey(`${prefix}${key}.${field}`), Buffer.from(base64, 'base64'));
        if (!shortNames.has(asKey(field))) shortNames.set(asKey(field), Buffer.from(base64, 'base64'));
      }
    }
  }
  // A field may replace a key that holds a secret's URI. Charms often give both one name, and the reader wants the
  // content.
  const isFree = (key: string) => !answers.has(key) || secretId.test(String(answers.get(key)));
  return new Map([...answers, ...[...shortNames].filter(([key]) => isFree(key))]);
}
