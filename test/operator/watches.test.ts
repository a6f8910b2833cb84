import { expect, test } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import { differs, hasMoved, isEdited, onChildChange } from '../../src/operator/controllers/handlers.ts';

const object = (metadata: object = {}, status?: object) =>
  ({ metadata: { namespace: 'blog', name: 'web', generation: 1, ...metadata }, status }) as KubeObject;

test.each([
  ['its creation', object(), undefined, true],
  ['its deletion', undefined, object(), true],
  ['a new spec', object({ generation: 2 }), object(), true],
  ['a label', object({ labels: { a: 'b' } }), object(), true],
  ['an annotation', object({ annotations: { a: 'b' } }), object(), true],
  ['a finalizer', object({ finalizers: ['a'] }), object(), true],
  ['a status write', object({ resourceVersion: '2' }, { phase: 'Running' }), object(), false],
])('whether an object counts as edited after %s', (_, now, before, expected) => {
  expect(isEdited(now, before)).toBe(expected);
});

const unit = (relations: object, dead?: true) => ({ told: { relations }, dead }) as never;

test.each([
  ['entering a relation', unit({ 1: {}, 2: {} }), unit({ 1: {} }), true],
  ['leaving one', unit({}), unit({ 1: {} }), true],
  ['dying', unit({}, true), unit({}), true],
  ['the loss of its ledger', undefined, unit({ 1: {} }), true],
  ['meeting a remote unit', unit({ 1: { members: { 'sql/0': 1 } } }), unit({ 1: { members: {} } }), false],
  ['its first ledger', unit({}), undefined, false],
])('whether a unit has moved after %s', (_, now, before, expected) => {
  expect(hasMoved(now, before)).toBe(expected);
});

test('a ledger differs only in the fields that a write has replaced', () => {
  const before = { roster: {}, bags: {} };
  expect(differs({ ...before, bags: {} }, before, 'roster')).toBe(false);
  expect(differs({ ...before, bags: {} }, before, 'roster', 'bags')).toBe(true);
  expect(differs(undefined, before, 'roster')).toBe(true);
});

const childOf = (application?: string) => object({ labels: { [labels.application]: application } });

test.each([
  ['changes', childOf('web'), childOf('web'), ['blog/web']],
  ['is deleted', undefined, childOf('web'), ['blog/web']],
  ['loses its label', childOf(), childOf('web'), ['blog/web']],
  ['is labelled for another application', childOf('sql'), childOf('web'), ['blog/sql', 'blog/web']],
])('a child that %s wakes each of its owners once', (_, now, before, expected) => {
  const woken: string[] = [];
  const cache = { onChange: (listener: (now?: KubeObject, before?: KubeObject) => void) => listener(now, before) };
  onChildChange(cache as never, (owner) => woken.push(owner));
  expect(woken).toEqual(expected);
});
