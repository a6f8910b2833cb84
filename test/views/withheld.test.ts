import { expect, test } from 'vitest';
import { annotations } from '../../src/api/names.ts';
import { userSecretId } from '../../src/lifecycle/secrets/user-secrets.ts';
import { withheldSecret } from '../../src/views/disclosure/withheld.ts';

test('a withheld Secret keeps the id that it had under Juju, and no note', () => {
  const id = 'c0ffee00c0ffee00c0ff';
  const notes = { [annotations.secretId]: id, note: 'private' };
  const { metadata } = withheldSecret({ metadata: { name: 'login', namespace: 'shop', annotations: notes } });
  expect(userSecretId(metadata)).toBe(id);
  expect(metadata.annotations).toEqual({ [annotations.secretId]: id });
});
