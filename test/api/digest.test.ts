import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { bearsToken, canonical, fingerprint, sameJson } from '../../src/api/digest.ts';
import { parseJson } from '../../src/api/json.ts';

// From few parts, so that two values are often equal, or nearly.
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(undefined, null, 0, '0', Number.NaN),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom('0', 'a', '__proto__', 'toString'), tie('value'), { maxKeys: 2 }),
  ),
}));

test('two values are the same exactly when their canonical texts are', async () => {
  const agrees = fc.property(value, value, (a, b) => {
    expect(sameJson(a, b)).toBe(canonical(a) === canonical(b));
    expect(sameJson(a, JSON.parse(canonical(a)))).toBe(true);
  });
  await fc.assert(agrees, { numRuns: 5000 });
});

test('a large float has one digest, whether it is read back as a number or as a bigint', () => {
  const stored = '{"ratio":1234567890123456800}';
  expect(parseJson(stored)).toEqual({ ratio: 1234567890123456800n });
  expect(fingerprint(parseJson(stored))).toBe(fingerprint(JSON.parse(stored)));
  expect(sameJson(parseJson(stored), JSON.parse(stored))).toBe(true);
  expect(fingerprint(2n ** 53n + 1n)).not.toBe(fingerprint(2n ** 53n));
});

test.each([
  ['Bearer right', 'right', true],
  ['Bearer wrong', 'right', false],
  ['right', 'right', false],
  [undefined, 'right', false],
  ['Bearer ', '', false],
  ['Bearer undefined', undefined, false],
])('the header %j bears the token %j: %s', (header, token, bears) => {
  expect(bearsToken(header, token)).toBe(bears);
});
