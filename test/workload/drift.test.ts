import { expect, test } from 'vitest';
import { covers, yielding } from '../../src/workload/objects/drift.ts';

const [a, b] = [
  { name: 'a', value: '1' },
  { name: 'b', value: '2' },
];

test.for([
  ['a field that somebody added', { x: 1, y: 2 }, { x: 1 }, false],
  ['a field that we leave unset', { x: 1 }, { x: undefined }, false],
  ['blank values that the server dropped', {}, { x: '', y: false, z: { list: [] } }, false],
  ['a changed value', { spec: { x: 2 } }, { spec: { x: 1 } }, true],
  ['a value where we want a blank', { x: true }, { x: false }, true],
  ['a missing value', {}, { spec: { x: 1 } }, true],
  ['a value of another type', { x: 'text' }, { x: ['text'] }, true],
  ['an item added to a keyed list, in front', { env: [b, a] }, { env: [a] }, false],
  ['a changed item of a keyed list', { env: [{ ...a, value: '9' }] }, { env: [a] }, true],
  ['a missing item of a keyed list', { env: [b] }, { env: [a, b] }, true],
  ['an item added to any other list', { rules: [a, b] }, { rules: [a] }, true],
  ['another order in any other list', { args: ['x', 'y'] }, { args: ['y', 'x'] }, true],
] as const)('whether %s is drift', ([, live, wanted, isDrift]) => {
  expect(covers(live, wanted)).toBe(!isDrift);
});

test.for([
  ['takes its value', { cpu: '1' }, { cpu: '2' }, { cpu: '2' }],
  [
    'does not claim what it added',
    { limits: { cpu: '1' } },
    { limits: { cpu: '2', memory: '1Gi' } },
    { limits: { cpu: '2' } },
  ],
  ['does not put back what it removed', { cpu: '1' }, {}, {}],
  ['claims no field that we leave unset', { cpu: undefined }, { cpu: '2' }, {}],
] as const)("yielding to a charm's patch %s", ([, wanted, live, expected]) => {
  expect(yielding(wanted, live)).toEqual(expected);
});
