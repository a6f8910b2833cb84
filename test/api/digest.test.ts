import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonical, sameJson } from '../../src/api/digest.ts';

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
