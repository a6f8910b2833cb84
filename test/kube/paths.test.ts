import { expect, test } from 'vitest';
import { collectionPath, objectPath } from '../../src/kube/paths.ts';
import { models, secrets } from '../../src/kube/resources.ts';

test('paths follow scope and group, and escape names', () => {
  expect(collectionPath(secrets)).toBe('/api/v1/secrets');
  expect(objectPath(secrets, { namespace: 'n', name: 'a?b #' })).toBe('/api/v1/namespaces/n/secrets/a%3Fb%20%23');
  expect(objectPath(models, { namespace: 'n', name: 'a' })).toBe('/apis/hookline.dev/v1alpha1/models/a');
});

test.for(['', '.', '..', 'a/status', 'a%2Fstatus', '\ud800'])('%j cannot address something else', (name) => {
  expect(() => objectPath(secrets, { namespace: 'n', name })).toThrow('cannot address Secret');
  expect(() => objectPath(secrets, { namespace: name, name: 'a' })).toThrow('cannot address Namespace');
});

test('a namespaced object needs its namespace', () => {
  expect(() => objectPath(secrets, { name: 'a' })).toThrow('no namespace given');
});
