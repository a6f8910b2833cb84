// A spec as `accept` is given it, for a charm with one workload, `app`, and one store.
import { stringify } from 'yaml';
import { type Application, applicationSpec } from '../../src/api/application.ts';
import { modelSpec } from '../../src/api/model.ts';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import type { Proposal } from '../../src/workload/spec/acceptance.ts';
import { sourceOf, withResources } from '../../src/workload/spec/resources.ts';
import { charmOf } from '../charm/fixtures.ts';

const usual = {
  name: 'web',
  containers: { app: { resource: 'image', mounts: [{ storage: 'data', location: '/srv/data' }] } },
  resources: { image: { type: 'oci-image' } },
  storage: { data: { type: 'filesystem' } },
};

export function proposal(given: object, { model = {}, metadata = {} } = {}): Proposal {
  const spec = applicationSpec.parse({
    charm: { charmhub: { name: 'web' } },
    resources: { image: { image: 'app:1' } },
    ...given,
  });
  const charm = charmOf({ 'metadata.yaml': stringify({ ...usual, ...metadata }) });
  return {
    application: { metadata: { name: 'web', namespace: 'blog' }, spec } as Application,
    identity: { model: 'blog', modelUuid: 'uuid', name: 'web', instance: '1' },
    model: modelSpec.parse(model),
    revision: withResources({ charm, source: sourceOf(spec), archive: { stored: inline('charm') } }, spec),
    fromSecrets: {},
    before: undefined,
    kubernetes: 'v1.34.0',
    images: {
      agentImage: 'agent',
      architecture: 'amd64',
      charmBases: { default: 'base', images: {}, holdingNode: [] },
      mirrors: {},
      pullSecrets: [],
    },
  };
}
