import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kinds } from '../../src/api/kinds.ts';
import { reasons } from '../../src/api/reasons.ts';
import { conditionsFor, timestamp, waiting } from '../../src/api/verdict.ts';

test('Reconciling dates from the latest spec, and Ready from when it was lost', () => {
  const before = conditionsFor(waiting('ImagePull', ''), 1, [], 0);
  const times = (generation: number) =>
    conditionsFor(waiting('RollingOut', ''), generation, before, 9000).map((one) => one.lastTransitionTime);
  expect(times(1)).toEqual([timestamp(0), timestamp(0)]);
  expect(times(2)).toEqual([timestamp(0), timestamp(9000)]);
});

test("Argo CD's health check covers every kind, and names only reasons that exist", () => {
  const settings = readFileSync(join(import.meta.dirname, '../../examples/gitops/argocd/argocd-cm.yaml'), 'utf8');
  for (const { kind } of kinds) expect(settings).toContain(`resource.customizations.health.hookline.dev_${kind}:`);
  const named = settings.match(/\b[A-Z]\w+(?= = true)|(?<=reason [=~]= ")\w+/g) ?? [];
  expect(named).toContain('UnitNotFound');
  expect([...reasons.keys()]).toEqual(expect.arrayContaining(named));
});
