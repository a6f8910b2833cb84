import { expect, test } from 'vitest';
import { unmetAssumption } from '../../src/charm/assumes.ts';
import { jujuVersion } from '../../src/charm/version.ts';
import { charmOf } from './fixtures.ts';

const unmet = (assumes: string) =>
  unmetAssumption(charmOf({ 'metadata.yaml': `name: web\nassumes: [${assumes}]` }), { kubernetes: 'v1.34.1-eks-7' });

test.each([
  '',
  'juju, k8s-api',
  'juju >= 3.6.2, juju<4',
  `juju >= ${jujuVersion}`,
  'juju >= 3.0-beta1',
  'k8s-api >= 1.9, k8s-api >= 1.34.1',
  '{any-of: [{all-of: [juju >= 2.9, juju < 3]}, {all-of: [juju >= 3.4, juju < 4]}]}',
])('[%s] holds', (assumes) => {
  expect(unmet(assumes)).toBeUndefined();
});

test.each([
  ['juju, juju >= 4', 'juju >= 4'],
  [`juju < ${jujuVersion}`, `juju < ${jujuVersion}`],
  ['k8s-api >= 1.100', 'k8s-api >= 1.100'],
  ['constructor', 'constructor'],
  ['{any-of: [lxd, {all-of: [juju, juju < 3]}]}', '(lxd or (juju and juju < 3))'],
])('[%s] does not', (assumes, named) => {
  expect(unmet(assumes)).toContain(
    `assumes ${named}, but this cluster provides juju ${jujuVersion} and k8s-api v1.34.1-eks-7`,
  );
});
