import { expect, test } from 'vitest';
import { accept } from '../../src/workload/spec/acceptance.ts';
import { charmOf } from '../charm/fixtures.ts';
import { proposal } from './proposal.ts';

function acceptAfterRestore(switchFrom?: string) {
  return accept({
    ...proposal({ charm: { charmhub: { name: 'mysql' }, switchFrom } }, { metadata: { name: 'mysql' } }),
    related: { links: [], charm: charmOf({ 'metadata.yaml': 'name: postgres' }), isRestored: true },
  });
}

test('a restored ledger lets in no charm of another name, unless the spec asks for the switch', () => {
  expect(() => acceptAfterRestore()).toThrow('spec.charm.switchFrom');
  expect(acceptAfterRestore('postgres').switchedFrom).toBe('postgres');
});
