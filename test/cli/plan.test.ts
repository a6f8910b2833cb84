import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { afterApply, World } from '../../src/cli/plan/world.ts';

const applied = { metadata: { name: 'web', annotations: {} }, spec: { config: { title: 'Old' } } };
const spec = { scale: 3, config: { title: 'Old' } };
const paused = { 'hookline.dev/paused': 'true' };

test.for<[string, Partial<KubeObject['metadata']>]>([
  [
    'client',
    { annotations: { ...paused, 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(applied) } },
  ],
  [
    'server',
    {
      annotations: paused,
      managedFields: [
        { operation: 'Apply', fieldsV1: { 'f:spec': { 'f:config': { 'f:title': {} } } } },
        { operation: 'Update', fieldsV1: { 'f:spec': { 'f:scale': {} } } },
      ],
    },
  ],
])('an apply on the %s drops what it set before, and keeps what others set', ([, marks]) => {
  const live = { metadata: { name: 'web', ...marks }, spec };
  const after = afterApply(live, { metadata: { name: 'web' }, spec: { trust: 'None' } });
  expect(after.spec).toEqual({ scale: 3, trust: 'None' });
  expect(after.metadata.annotations).toEqual(marks.annotations);
});

test("an apply keeps Argo CD's tracking annotation, which no manifest has, and drops its others", () => {
  const tracking = { 'argocd.argoproj.io/tracking-id': 'shop:hookline.dev/Application:shop/web' };
  const annotations = { ...tracking, note: 'old' };
  const owned = Object.fromEntries(Object.keys(annotations).map((key) => [`f:${key}`, {}]));
  const managedFields = [{ operation: 'Apply', fieldsV1: { 'f:metadata': { 'f:annotations': owned } } }];
  const world = new World([{ kind: 'Application', metadata: { name: 'web', annotations, managedFields } }]);
  expect(world.merged({ kind: 'Application', metadata: { name: 'web' } }).metadata.annotations).toEqual(tracking);
});
