import { expect, test } from 'vitest';
import { parseSelector } from '../../src/kube/selector.ts';

test.for([
  ['', true],
  ['hookline.dev/model=blog', true],
  ['hookline.dev/model == blog', true],
  ['hookline.dev/model=shop', false],
  ['empty', true],
  ['empty=', true],
  ['absent=', false],
  ['!empty', false],
  ['!absent', true],
  ['absent!=x', true],
  ['hookline.dev/model!=blog', false],
  ['empty, !absent', true],
  ['empty,absent', false],
  ['constructor', false],
] as const)('%j matches: %s', ([selector, expected]) => {
  expect(parseSelector(selector)({ 'hookline.dev/model': 'blog', empty: '' })).toBe(expected);
});

test.for(['a in (b,c)', 'a>1', 'a,', '!a=b'])('%j is refused rather than misread', (selector) => {
  expect(() => parseSelector(selector)).toThrow('cannot use label selector');
});
