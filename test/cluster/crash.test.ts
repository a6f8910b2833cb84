// A sample of what `npm run test:crash` tries. `CRASH_SEED` picks another.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { cycles, faults, Lane, type Point } from '../support/crash.ts';

const seed = Number(process.env.CRASH_SEED ?? 1);
const aDraw = fc.record({
  fault: fc.constantFrom(...(Object.keys(faults) as Point['fault'][])),
  percent: fc.integer({ min: 1, max: 90 }),
});

test.concurrent.for(cycles)(`$name end the same when cut short (seed ${seed})`, { timeout: 600_000 }, async (cycle) => {
  await using lane = await Lane.open(cycle);
  const baseline = await lane.undisturbed();
  const names = Object.keys(baseline);
  const draws = await fc.sample(fc.noBias(aDraw), { seed, numRuns: names.length });
  const struck = await lane.disturbed(baseline, (name) => {
    const { fault, percent } = draws[names.indexOf(name)];
    return { fault, write: Math.ceil((baseline[name].writes * percent) / 100) };
  });
  expect(struck).not.toEqual([]);
});
