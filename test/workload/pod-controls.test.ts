import { expect, test } from 'vitest';
import { modelSpec } from '../../src/api/model.ts';
import { podSources } from '../../src/workload/objects/copies.ts';
import { accept, withinRights } from '../../src/workload/spec/acceptance.ts';
import { awaitSources } from '../../src/workload/spec/pod.ts';
import { proposal } from './proposal.ts';

const accepted = (spec: object, model = {}) => accept(proposal(spec, { model }));
const scratch = { name: 'scratch', emptyDir: {} };
const variable = (one: object, container = 'app') => ({
  containers: { [container]: { env: [{ name: 'A', ...one }] } },
});
const volume = (source: object) => ({ volumes: [{ name: 'extra', ...source }] });
const token = (audience: string) => ({ projected: { sources: [{ serviceAccountToken: { audience, path: 't' } }] } });
const mount = (mountPath: string, container = 'app', more = {}) => ({
  volumes: [scratch],
  containers: { [container]: { volumeMounts: [{ name: 'scratch', mountPath, ...more }] } },
});

test.for<[object, string]>([
  [variable({ name: 'PEBBLE_SOCKET' }), "app.env has PEBBLE_SOCKET, which is Hookline's"],
  [variable({ name: 'NODE_OPTIONS' }, 'charm'), "charm.env has NODE_OPTIONS, which is Hookline's"],
  [variable({}, 'charm-init'), 'charm-init only installs the agent'],
  [variable({ valueFrom: {} }), 'env A needs exactly one source, and has none'],
  [variable({ value: 'x', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }), 'has value and fieldRef'],
  [variable({ valueFrom: { fieldRef: { fieldPath: 'metadata.labels' } } }), 'fieldPath "metadata.labels"'],
  [variable({ valueFrom: { resourceFieldRef: { resource: 'limits.cpu', divisor: '1Mi' } } }), 'cannot divide'],
  [{ containers: { app: { env: [{ name: 'A' }, { name: 'A' }] } } }, 'env has A twice'],
  [{ containers: { app: { envFrom: [{ prefix: 'A' }] } } }, 'each entry needs exactly one source'],
  [{ containers: { charm: { envFrom: [{ secretRef: { name: 's' } }] } } }, 'name each one in env'],
  [volume({}), 'volumes extra needs exactly one source, and has none'],
  [{ volumes: [scratch, scratch] }, 'volumes has scratch twice'],
  [{ volumes: [{ ...scratch, name: 'hookline-credentials' }] }, 'a name that the pod has a use for'],
  [{ volumes: [{ ...scratch, name: 'web-data-1' }] }, 'a name that the pod has a use for'],
  [volume({ configMap: { name: 'c', items: [{ key: 'k', path: '../k' }] } }), 'cannot have the path "../k"'],
  [volume(token('hookline.dev')), "which is the agent's alone"],
  [mount('/x', 'app', { name: 'hookline-credentials' }), 'which is not in spec.pod.volumes'],
  [mount('/x', 'app', { subPath: '../up' }), 'cannot have the subPath'],
  [mount('/srv/data/'), "overlaps /srv/data, one of the charm's stores"],
  [mount('/srv/data/tables'), "one of the charm's stores"],
  [mount('/etc/../charm/bin'), 'which Hookline needs'],
  [mount('/'), 'which Hookline needs'],
  [mount('/run/secrets/hookline.dev', 'charm'), 'which Hookline needs'],
])('spec.pod %j is refused with its cause', ([pod, cause]) => {
  const verdict = { kind: 'stalled', reason: 'InvalidPod', message: expect.stringContaining(cause) };
  expect(() => accepted({ pod }, { allowVolumeTypes: ['serviceAccountToken'] })).toThrow(
    expect.objectContaining({ verdict: expect.objectContaining(verdict) }),
  );
});

test.for([mount('/srv'), mount('/srv/database'), mount('/run', 'charm'), variable({ name: 'NODE_OPTIONS' })])(
  'spec.pod %j hides nothing, and is accepted',
  (pod) => expect(accepted({ pod }).template.pod).not.toEqual(accepted({}).template.pod),
);

test.for<[object, object]>([
  [{ hostPath: { path: '/' } }, { allowVolumeTypes: ['hostPath'] }],
  [{ nfs: { server: 'files', path: '/' } }, { allowVolumeTypes: ['nfs'] }],
  [{ csi: { driver: 'vault' } }, { allowVolumeTypes: ['csi'] }],
  [{ image: { reference: 'theme:1' } }, { allowVolumeTypes: ['image'] }],
  [{ ephemeral: {} }, { allowVolumeTypes: ['ephemeral'] }],
  [token('vault'), { allowVolumeTypes: ['serviceAccountToken'] }],
  [{ persistentVolumeClaim: { claimName: 'media' } }, { allowClaims: ['media'] }],
])('the volume %j needs a Model with %j', ([source, model]) => {
  const pod = volume(source);
  expect(() => accepted({ pod }, { allowTrust: 'Cluster', allowClaims: ['other'] })).toThrow(Object.keys(model)[0]);
  expect(accepted({ pod }, model).template.pod.spec?.volumes?.at(-1)).toMatchObject(source);
});

const secured = (securityContext: object, name = 'app') => ({ pod: { containers: { [name]: { securityContext } } } });

test.for<[object, string]>([
  [secured({ privileged: true }), 'app is privileged'],
  [secured({ privileged: true }, 'charm-init'), 'charm-init is privileged'],
  [secured({ capabilities: { add: ['CHOWN', 'SYS_ADMIN'] } }, 'charm'), 'charm adds the capability "SYS_ADMIN"'],
  [secured({ capabilities: { add: 'ALL' } }), 'app adds the capability "ALL"'],
])('%j needs a Model with allowPrivileged, unless its pods are so already', ([spec, cause]) => {
  expect(() => accepted(spec)).toThrow(`container ${cause}, which needs the Model's allowPrivileged`);
  const before = accepted(spec, { allowPrivileged: true });
  expect(accept({ ...proposal({ ...spec, scale: 2 }), before })).toMatchObject({ scale: 2, template: before.template });
});

test("the capabilities of Pod Security's baseline need no word from the Model", () => {
  const securityContext = { privileged: false, capabilities: { add: ['NET_BIND_SERVICE'] } };
  expect(accepted(secured(securityContext)).template.pod.spec?.containers[1]).toMatchObject({ securityContext });
});

const everyReference = {
  volumes: [
    { name: 'a', secret: { secretName: 'tls', items: [{ key: 'crt', path: 'crt' }] } },
    { name: 'b', configMap: { name: 'theme', optional: true, items: [{ key: 'css', path: 'css' }] } },
    { name: 'c', projected: { sources: [{ secret: { name: 'ca' } }, { configMap: { name: 'roots' } }] } },
  ],
  containers: {
    app: {
      env: [
        { name: 'A', valueFrom: { secretKeyRef: { name: 'tls', key: 'key' } } },
        { name: 'B', valueFrom: { configMapKeyRef: { name: 'site', key: 'title' } } },
      ],
      envFrom: [{ secretRef: { name: 'login' } }, { configMapRef: { name: 'flags' } }],
    },
  },
};

test('a pod names only the copies of Secrets and ConfigMaps, wherever the spec refers to one', () => {
  const { pod, sources = [] } = accepted({ pod: everyReference }).template;
  expect(sources).toEqual([
    { kind: 'Secret', name: 'tls', keys: ['key', 'crt'] },
    { kind: 'Secret', name: 'login', keys: [] },
    { kind: 'Secret', name: 'ca', keys: [] },
    { kind: 'ConfigMap', name: 'site', keys: ['title'] },
    { kind: 'ConfigMap', name: 'flags', keys: [] },
    { kind: 'ConfigMap', name: 'theme' },
    { kind: 'ConfigMap', name: 'roots', keys: [] },
  ]);
  for (const { name } of sources) {
    expect(JSON.stringify(pod)).toContain(`"web-copy.${name}"`);
    expect(JSON.stringify(pod)).not.toContain(`"${name}"`);
  }
});

test('a spec waits for each object and key that is not optional', () => {
  const whole = { metadata: { name: '' }, data: { key: '', title: '' }, binaryData: { crt: '' } };
  const wait = (objects: Record<string, typeof whole | { metadata: { name: string } } | undefined>) => () =>
    awaitSources(podSources(everyReference), ({ name }) => (name in objects ? objects[name] : whole));
  expect(wait({ theme: undefined })).not.toThrow();
  expect(wait({ login: undefined })).toThrow('waiting for Secret login, which must exist and have the label');
  expect(wait({ site: { metadata: whole.metadata } })).toThrow('waiting for ConfigMap site to have the key "title"');
});

const role = 'eks.amazonaws.com/role-arn';
const account = (value: string) => ({ serviceAccount: { annotations: { [role]: value } } });

test.for<[string[], boolean]>([
  [[], false],
  [[role], true],
  [['eks.amazonaws.com/*'], true],
  [['eks.amazonaws.com/role'], false],
  [[`${role}=role/blog`], false],
  [[`${role}=role/blog-*`], true],
  [[`${role}=role/shop-*`], false],
])("whether a Model that allows %j allows a ServiceAccount's annotation", ([entries, isAllowed]) => {
  const attempt = () => accepted(account('role/blog-web'), { allowServiceAccountAnnotations: entries });
  if (isAllowed) expect(attempt().accountAnnotations).toEqual({ [role]: 'role/blog-web' });
  else expect(attempt).toThrow(`allowServiceAccountAnnotations does not allow ${role}`);
});

test.for(['a b', 'hookline.dev/applied', 'model.juju.is/id'])('the annotation %s is refused', (key) => {
  for (const field of ['service', 'serviceAccount']) {
    const attempt = () =>
      accepted({ [field]: { annotations: { [key]: '' } } }, { allowServiceAccountAnnotations: ['*'] });
    expect(attempt).toThrow(new RegExp(`^spec.${field}.annotations .*${key}`));
  }
});

test("a ServiceAccount's annotation goes as soon as the spec or the Model withdraws it", () => {
  const { application, model } = proposal(account('a'), { model: { allowServiceAccountAnnotations: [role] } });
  const before = accepted(account('a'), model);
  expect(withinRights(before, application.spec, model)).toBe(before);
  expect(withinRights(before, application.spec, modelSpec.parse({})).accountAnnotations).toEqual({});
  expect(withinRights(before, proposal({}).application.spec, model).accountAnnotations).toEqual({});
});

test('annotations roll no pod', () => {
  const spec = { ...account('a'), service: { annotations: { note: 'b' } } };
  expect(accepted(spec, { allowServiceAccountAnnotations: [role] }).template).toEqual(accepted({}).template);
});

test("a Model that allows no exposure allows only Kubernetes' own annotations on a Service, and takes others back", () => {
  const own = { 'service.kubernetes.io/topology-mode': 'Auto' };
  const spec = { service: { annotations: { ...own, 'tailscale.com/expose': 'true' } } };
  const { application, model } = proposal(spec, { model: { allowExpose: [] } });
  expect(() => accepted(spec, model)).toThrow("has tailscale.com/expose, but the Model's allowExpose is empty");
  expect(accepted({ service: { annotations: own } }, model).serviceAnnotations).toEqual(own);
  expect(withinRights(accepted(spec), application.spec, model).serviceAnnotations).toEqual(own);
});
