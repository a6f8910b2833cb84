import { expect, test } from 'vitest';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import { applySecretChanges } from '../../src/lifecycle/secrets/changes.ts';

const hour = 3_600_000;
const id = 'a'.repeat(20);
const values = { textOf: ({ text = '{}' }) => text, keep: inline };
const at = (hours: number) => ({ unit: 0, leads: true, links: [], knowsUnit: () => false, values, now: hours * hour });

test.each([
  ['daily', 'monthly', 2, 24],
  ['daily', 'hourly', 2, 3],
  ['daily', 'hourly', 23.5, 24],
  ['daily', 'never', 2, undefined],
  ['never', 'daily', 2, 26],
] as const)('a policy of %s that becomes %s after %d h is next due at %s h', (first, rotate, after, due) => {
  const add = { op: 'add', id, owner: 'application', content: { key: 'YQ==' }, rotate: first } as const;
  const secrets = applySecretChanges(applySecretChanges({}, [add], at(0)), [{ op: 'set', id, rotate }], at(after));
  expect(secrets[id].rotatesAt).toBe(due && due * hour);
});
