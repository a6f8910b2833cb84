import { expect, test } from 'vitest';
import { driftOf, keepingDrift } from '../../src/api/drift.ts';
import { lastAppliedAnnotation } from '../../src/api/last-applied.ts';

const fieldsOf = (value: unknown): object =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldsOf(inner)]))
    : {};

/** An Application with this spec, of which each manager has set a part. */
function application(spec: object, parts: Record<string, object>, annotations?: Record<string, string>) {
  const managedFields = Object.entries(parts).map(([manager, part]) => ({ manager, fieldsV1: fieldsOf(part) }));
  return { kind: 'Application', metadata: { name: 'web', annotations, managedFields }, spec };
}

const title = { spec: { config: { title: 'Blog' } } };
const port = { spec: { config: { port: 80 } } };
const both = { config: { title: 'Blog', port: 80 } };
const scale = (value: number) => ({ spec: { scale: value } });

test.for<[string, object, Record<string, object>, string[]]>([
  ['an option that Git does not set', both, { 'argocd-controller': title, 'hookline-cli': port }, ['config.port']],
  ['the same under Flux', both, { 'kustomize-controller': title, 'kubectl-edit': port }, ['config.port']],
  ['an object that nothing syncs', both, { kubectl: title, 'hookline-cli': port }, []],
  ['an option that Git has since taken over', both, { 'argocd-controller': { spec: both }, kubectl: port }, []],
  ['a scale set by hand', { scale: 3 }, { 'argocd-controller': {}, kubectl: scale(3) }, ['scale']],
  ["an autoscaler's scale", { scale: 3 }, { 'argocd-controller': {}, 'kube-controller-manager': scale(3) }, []],
  ['a default, from before Git took the object over', { scale: 1 }, { 'argocd-controller': {}, kubectl: scale(1) }, []],
  ['a map that was emptied again', { config: {} }, { 'argocd-controller': {}, kubectl: { spec: { config: {} } } }, []],
  ['an annotation', {}, { 'argocd-controller': {}, kubectl: { metadata: { annotations: { paused: '' } } } }, []],
])('the drift of %s', ([, spec, parts, drift]) => {
  const object = application(spec, parts);
  expect(driftOf(object)).toEqual(drift);
  expect(driftOf(keepingDrift(object))).toEqual(drift);
  expect('managedFields' in keepingDrift(object).metadata).toBe(drift.length > 0);
});

test.for([
  [JSON.stringify(title), ['config.port']],
  ['not JSON', ['config.port', 'config.title']],
] as const)('a client-side apply manages only what it changed, so its annotation %s counts too', ([applied, drift]) => {
  const annotations = { [lastAppliedAnnotation]: applied };
  const parts = { 'hookline-cli': { spec: both }, 'argocd-controller': { metadata: { annotations } } };
  expect(driftOf(application(both, parts, annotations))).toEqual(drift);
});
