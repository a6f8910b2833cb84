import { expect, test } from 'vitest';
import { type Expose, expose as schema } from '../../src/api/expose.ts';
import type { Service } from '../../src/api/kubernetes.ts';
import { modelSpec } from '../../src/api/model.ts';
import type { Accepted } from '../../src/lifecycle/ledger/ledger.ts';
import { exposureText } from '../../src/views/exposure.ts';
import { service } from '../../src/workload/objects/children.ts';
import {
  type Exposure,
  exposure,
  exposureStatus,
  exposureVerdict,
  needsNewService,
} from '../../src/workload/objects/exposure.ts';
import { withinRights } from '../../src/workload/spec/acceptance.ts';
import { checkExpose } from '../../src/workload/spec/expose.ts';

const app = { model: 'blog', modelUuid: 'uuid', name: 'web', instance: '0' };
const balancer: Expose = { type: 'LoadBalancer' };
const ingress: Expose = { type: 'Ingress', host: 'blog.example.org' };

const wanted = (expose: Expose, opened: string[], live: Exposure = {}) =>
  exposure(app, [], expose, service(app, [], opened, undefined), live);

test.for<[Expose, string[], string[] | undefined]>([
  [balancer, ['443/tcp', '53/udp', '53/tcp'], ['tcp-53', 'udp-53', 'tcp-443']],
  [{ ...balancer, ports: [53, 8080, 53] }, ['53/udp', '9100/tcp'], ['udp-53', 'tcp-8080']],
  [ingress, ['53/udp', '9100/tcp', '8080/tcp'], ['tcp-8080']],
  [{ ...ingress, ports: [9100] }, ['8080/tcp'], ['tcp-9100']],
  [ingress, ['53/udp'], undefined],
  [balancer, [], undefined],
])('%j with %j open exposes %j', ([expose, opened, names]) => {
  expect(wanted(expose, opened).service?.spec?.ports?.map(({ name }) => name)).toEqual(names);
});

test("it follows the ports and the selector that a charm has patched in, but not the charm's node port", () => {
  const selector = { 'app.kubernetes.io/name': 'web', role: 'primary' };
  const ports = [{ name: 'web', port: 80, protocol: 'TCP', targetPort: 8080, nodePort: 30080 }];
  const { service } = exposure(app, [], balancer, { metadata: { name: 'web' }, spec: { selector, ports } }, {});
  expect(service?.spec).toEqual({
    type: 'LoadBalancer',
    selector,
    ports: [{ name: 'tcp-80', port: 80, protocol: 'TCP', targetPort: 8080 }],
  });
  expect(service?.metadata.labels).not.toHaveProperty(['app.kubernetes.io/name']);
});

test('a Service outlasts its last port, and then leads nowhere', () => {
  const idle = wanted(balancer, [], wanted(balancer, ['80/tcp']));
  expect(idle.service?.spec?.ports).toMatchObject([{ targetPort: 'nowhere' }]);
  expect(exposureStatus(idle)?.ports).toEqual([]);
  expect(exposureVerdict(balancer, idle)?.message).toContain('until the charm opens a port');
});

test.for([
  [undefined, undefined, undefined, false],
  [undefined, 'cloud', undefined, false],
  [undefined, 'cloud', 'cloud', false],
  [undefined, undefined, 'a', true],
  ['a', 'a', 'a', false],
  ['a', 'a', 'b', true],
  ['a', 'a', undefined, true],
] as const)('a class that was %s, is %s and is to be %s', ([asked, loadBalancerClass, className, isNew]) => {
  const made = wanted({ ...balancer, className: asked }, ['80/tcp']).service as Service;
  const live = { ...made, spec: { ...made.spec, loadBalancerClass } };
  expect(needsNewService(live, { ...balancer, className })).toBe(isNew);
});

test('status gives an address or a URL only once a controller has', () => {
  const text = (live: Exposure) => exposureText(exposureStatus(live) ?? expect.unreachable());
  const given = (address: object) => ({ status: { loadBalancer: { ingress: [address] } } });
  const { service } = wanted(balancer, ['80/tcp']);
  expect(text({ service })).toBe('LoadBalancer, no address yet');
  expect(exposureVerdict(balancer, { service })).toMatchObject({ kind: 'waiting', reason: 'NotExposed' });
  expect(text({ service: service && { ...service, ...given({ ip: '2001:db8::1' }) } })).toBe('[2001:db8::1]:80');

  const routed = wanted({ ...ingress, path: '/blog', tlsSecretName: 'tls' }, ['80/tcp']);
  expect(text(routed)).toBe('Ingress, no address yet');
  expect(exposureVerdict(ingress, routed)).toBeUndefined();
  const taken = routed.ingress && { ...routed.ingress, ...given({ hostname: 'lb.example.org' }) };
  expect(text({ ...routed, ingress: taken })).toBe('https://blog.example.org/blog');
});

test.for([
  [{ type: 'Ingress' }, 'needs a host'],
  [{ type: 'NodePort', host: 'a.org' }, 'only the type Ingress'],
  [{ ...ingress, sourceRanges: ['10.0.0.0/8'] }, 'only the type LoadBalancer'],
  [{ type: 'NodePort', className: 'a' }, 'takes className'],
  [{ ...balancer, sourceRanges: ['10.0.0.0'] }, 'write a CIDR'],
  [{ ...balancer, sourceRanges: ['10.0.0.0/33'] }, 'write a CIDR'],
  [{ ...balancer, annotations: { 'two words': '' } }, 'cannot have the key'],
  [{ ...balancer, annotations: { 'hookline.dev/applied': '' } }, 'cannot have the key'],
  [{ ...balancer, annotations: { long: 'x'.repeat(200_000) } }, 'over the limit'],
  [{ ...ingress, host: '192.0.2.1' }, 'write a DNS name'],
  [{ ...ingress, path: '/a/../b' }, 'path cannot hold'],
  [{ ...ingress, className: 'a/b' }, 'className'],
] as const)('bad settings are refused: %#, $1', ([given, message]) => {
  expect(() => checkExpose(schema.parse(given), modelSpec.parse({ allowTrust: 'Cluster' }))).toThrow(message);
});

test.for<[object, Expose, boolean]>([
  [{}, balancer, true],
  [{}, ingress, false],
  [{ allowTrust: 'Namespace' }, ingress, true],
  [{ allowTrust: 'Cluster', allowExpose: [] }, { type: 'NodePort' }, false],
  [{ allowExpose: ['Ingress'], allowIngressHosts: ['*.example.org'] }, ingress, true],
  [{ allowExpose: ['Ingress'], allowIngressHosts: ['*.example.org'] }, { ...ingress, host: 'myexample.org' }, false],
  [{ allowExpose: ['Ingress'], allowIngressHosts: ['example.org'] }, ingress, false],
  [{ allowExpose: ['Ingress'], allowIngressHosts: [] }, ingress, false],
])('a Model with %j, asked for %j, accepts and keeps it: %s', ([limits, expose, isAllowed]) => {
  const model = modelSpec.parse(limits);
  const checking = expect(() => checkExpose(expose, model));
  if (isAllowed) checking.not.toThrow();
  else checking.toThrow("is not in the Model's");
  const before = { trust: 'None', clusterRoles: [] as string[], expose } as Accepted;
  expect(withinRights(before, before, model).expose).toBe(isAllowed ? expose : undefined);
  expect(withinRights(before, { trust: 'None' }, model).expose).toBeUndefined();
});
