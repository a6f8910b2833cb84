import { expect, test } from 'vitest';
import { type Application, applicationSpec } from '../../src/api/application.ts';
import { modelSpec } from '../../src/api/model.ts';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import { accept } from '../../src/workload/spec/acceptance.ts';
import { sourceOf, withResources } from '../../src/workload/spec/resources.ts';
import { charmOf } from '../charm/fixtures.ts';

function acceptAfterRestore(switchFrom?: string) {
  const spec = applicationSpec.parse({ charm: { charmhub: { name: 'mysql' }, switchFrom } });
  const charm = charmOf({ 'metadata.yaml': 'name: mysql' });
  return accept({
    application: { metadata: { name: 'db', namespace: 'm' }, spec } as Application,
    identity: { model: 'm', modelUuid: 'uuid', name: 'db', instance: '1' },
    model: modelSpec.parse({}),
    revision: withResources({ charm, source: sourceOf(spec), archive: { stored: inline('charm') } }, spec),
    fromSecrets: {},
    before: undefined,
    related: { links: [], charm: charmOf({ 'metadata.yaml': 'name: postgres' }), isRestored: true },
    kubernetes: 'v1.34.0',
    images: {
      agentImage: 'agent',
      architecture: 'amd64',
      charmBases: { default: 'base', images: {}, holdingNode: [] },
      mirrors: {},
      pullSecrets: [],
    },
  });
}

test('a restored ledger lets in no charm of another name, unless the spec asks for the switch', () => {
  expect(() => acceptAfterRestore()).toThrow('spec.charm.switchFrom');
  expect(acceptAfterRestore('postgres').switchedFrom).toBe('postgres');
});
