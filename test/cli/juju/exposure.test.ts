import { expect, test } from 'vitest';
import type { Application } from '../../../src/api/application.ts';
import type { Expose } from '../../../src/api/expose.ts';
import type { Model } from '../../../src/api/model.ts';
import { requestFor } from '../../../src/cli/juju/deploy-request.ts';
import { exposureAfter } from '../../../src/cli/juju/exposure.ts';

const [type, notes, host] = ['kubernetes-service-type', 'kubernetes-service-annotations', 'juju-external-hostname'];
const ranges = 'kubernetes-service-loadbalancer-sourceranges';
const open: Expose = { type: 'LoadBalancer', ports: [80], annotations: { note: 'two words' } };
const limited: Expose = { ...open, sourceRanges: ['10.0.0.0/8'] };
const ingress: Expose = { type: 'Ingress', host: 'a.example.org' };

test('a setting changes an exposure that was made without any, and leaves the rest', () => {
  expect(exposureAfter(open, {}, { [ranges]: '10.0.0.0/8' })).toEqual(limited);
  expect(exposureAfter(limited, {}, { [notes]: 'a=b' })).toEqual({
    ...limited,
    annotations: { ...open.annotations, a: 'b' },
  });
  const secure = { ...ingress, tlsSecretName: 'tls' };
  expect(exposureAfter(secure, {}, { [host]: 'b.example.org' })).toEqual({ ...secure, host: 'b.example.org' });
  expect(exposureAfter(undefined, {}, { [ranges]: '10.0.0.0/8' })).toBeUndefined();
});

test('a stored limit is applied when it is set again, or when a load balancer comes', () => {
  const stored = { [ranges]: '10.0.0.0/8' };
  expect(exposureAfter(open, stored, stored)).toEqual(limited);
  expect(exposureAfter(ingress, stored, { [type]: 'loadbalancer' })).toEqual({
    type: 'LoadBalancer',
    sourceRanges: ['10.0.0.0/8'],
  });
});

test('a reset lifts only a limit that a setting made', () => {
  expect(exposureAfter(limited, { [ranges]: '10.0.0.0/8' }, { [ranges]: null })).toEqual(open);
  expect(exposureAfter(limited, {}, { [ranges]: null })).toEqual(limited);
});

test.each([
  [ingress, { [ranges]: '10.0.0.0/8' }, 'only a load balancer'],
  [limited, { [type]: 'NodePort' }, 'only a load balancer'],
  [ingress, { [notes]: 'a=b' }, 'does nothing for the type Ingress'],
  [open, { [host]: 'a.example.org' }, 'does nothing for the type LoadBalancer'],
  [open, { [type]: 'ClusterIP' }, 'juju unexpose'],
])('%j refuses %j', (expose, edits, reason) => {
  expect(() => exposureAfter(expose, {}, edits)).toThrow(reason);
});

test("a refresh's settings reach the exposure", async () => {
  const order = {
    source: { name: 'web' },
    application: 'web',
    config: { [ranges]: '10.0.0.0/8' },
    resources: {},
    storage: {},
  };
  const model = { metadata: { name: 'shop' }, spec: {} } as Model;
  const app = { metadata: { name: 'web' }, spec: { expose: open } } as Application;
  expect((await requestFor(order, model, app)).expose).toEqual(limited);
});
