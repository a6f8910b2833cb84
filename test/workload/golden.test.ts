// Every object that the operator generates for an application. Live clusters hold these names and selectors, and the digests in them
// decide whether pods restart, so read a difference as an upgrade hazard before accepting it with `vitest -u`.
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { type Application, applicationSpec } from '../../src/api/application.ts';
import { modelSpec } from '../../src/api/model.ts';
import { apiVersion } from '../../src/api/names.ts';
import { inline } from '../../src/lifecycle/ledger/values.ts';
import { ownedSecret } from '../../src/operator/controllers/owned-secret.ts';
import * as objects from '../../src/workload/objects/children.ts';
import { claimName } from '../../src/workload/objects/names.ts';
import { statefulSet } from '../../src/workload/objects/statefulset.ts';
import { accept } from '../../src/workload/spec/acceptance.ts';
import { firstLedger, withAccepted } from '../../src/workload/spec/plan.ts';
import { sourceOf, withResources } from '../../src/workload/spec/resources.ts';
import { charmOf } from '../charm/fixtures.ts';

const identity = {
  model: 'blog',
  modelUuid: '00000000-0000-4000-8000-000000000000',
  name: 'web',
  instance: '0123abcd',
};
const owners = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'web-hookline', uid: 'anchor' }];
const images = {
  agentImage: 'hookline:1',
  architecture: 'amd64',
  charmBases: { default: 'base:1', images: {}, holdingNode: [] },
  mirrors: {},
  pullSecrets: [],
};
const published = { site: { type: 'oci-image', image: 'example.org/site:1', username: 'u', password: 'p' } } as const;

const cases = {
  plain: { metadata: {}, manifest: {}, spec: {} },
  full: {
    manifest: { bases: [{ name: 'ubuntu', channel: '24.04', architectures: ['amd64'] }] },
    metadata: {
      'charm-user': 'non-root',
      containers: { site: { resource: 'site', uid: 584, gid: 584, mounts: [{ storage: 'data', location: '/srv' }] } },
      resources: { site: { type: 'oci-image' } },
      storage: { data: { type: 'filesystem' } },
    },
    spec: {
      scale: 2,
      trust: 'Namespace',
      clusterRoles: ['node-reader'],
      storage: { data: { size: '5Gi', class: 'fast' } },
      pod: { labels: { team: 'blog' }, containers: { site: { resources: { limits: { memory: '1Gi' } } } } },
    },
  },
};

test.for(Object.entries(cases))('the objects of a %s application are as released', async ([name, given]) => {
  const spec = applicationSpec.parse({ charm: { charmhub: { name: 'web' } }, ...given.spec });
  const application = { metadata: { name: 'web', namespace: 'blog' }, spec } as Application;
  const charm = charmOf({
    'metadata.yaml': stringify({ name: 'web', ...given.metadata }),
    'manifest.yaml': stringify(given.manifest),
  });
  const loaded = { charm, source: sourceOf(spec), archive: { stored: inline('charm') } };
  const revision = withResources({ ...loaded, charmhub: { resources: published } }, spec);
  const model = modelSpec.parse({ allowTrust: 'Cluster', allowClusterRoles: ['node-reader'] });
  const proposal = { application, identity, model, revision, images, kubernetes: 'v1.34.0' };
  const accepted = accept({ ...proposal, fromSecrets: {}, before: undefined });
  const roster = { 0: { incarnation: 1 }, 1: { incarnation: 1 } };
  const app = { ...withAccepted(firstLedger(identity, accepted, application, 'key'), accepted, revision), roster };

  const documents = [
    { source: revision.source, claim: claimName(app, 'data', 1) },
    objects.anchor(app, { url: 'https://hookline.hookline-system.svc', caBundle: 'CA' }),
    objects.serviceAccount(app, owners),
    objects.service(app, owners, name === 'full' ? ['80/tcp', '53/udp'] : [], undefined),
    objects.headlessService(app, owners),
    objects.role(app, owners),
    objects.unit(app, 'web-0', owners),
    ...objects.roleBindings(app, owners, 'hookline-trusted'),
    ...objects.clusterRoleBindings(app, 'hookline-trusted'),
    ...objects.pullSecrets(app, owners, {}),
    statefulSet(app, owners, spec.scale, undefined),
  ];
  const yaml = documents.map((one) => stringify(one, { aliasDuplicateObjects: false })).join('---\n');
  await expect(yaml).toMatchFileSnapshot(`golden/${name}.yaml`);
});

test('the Secrets of Actions and external Relations are as released', async () => {
  const content = new Map([['password', Buffer.from('p')]]);
  const secrets = Object.entries({ Action: objects.resultsSecretName('backup'), Relation: 'shop-db' }).map(
    ([kind, name]) => {
      const owner = { apiVersion, kind, metadata: { name: 'backup', namespace: 'blog', uid: 'owner' } };
      return ownedSecret(owner, identity.modelUuid, name, content);
    },
  );
  await expect(stringify(secrets)).toMatchFileSnapshot('golden/secrets.yaml');
});
