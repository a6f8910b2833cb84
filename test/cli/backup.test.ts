// What a backup's file holds, and what is read back from it.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { labels } from '../../src/api/names.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { type Backup, backupOf, objectsOf, readBackup } from '../../src/cli/backup/contents.ts';

const empty = {
  namespace: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'blog' } },
  model: { apiVersion: 'hookline.dev/v1alpha1', kind: 'Model', metadata: { name: 'blog' }, spec: {} },
  ...{ applications: [], relations: [], actions: [], volumes: [], claims: [], secrets: [], configMaps: [], state: [] },
} as unknown as Backup;

const configMap = (metadata: { name: string }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'blog', ...metadata },
  data: { 'ca.crt': 'first\nsecond\n', mode: '0755' },
  binaryData: { 'ca.der': 'AAEC' },
});

const throughFile = (found: Backup): Backup =>
  readBackup(
    'blog.yaml',
    objectsOf(backupOf(found)).map((object) => parse(toYaml(object))),
  );

test('readable ConfigMaps come back without their UIDs, and no others do', () => {
  const readable = { name: 'company-ca', labels: { [labels.readable]: 'true' } };
  const configMaps = [{ ...readable, uid: 'old' }, { name: 'kube-root-ca.crt' }].map(configMap);
  expect(throughFile({ ...empty, configMaps }).configMaps).toEqual([configMap(readable)]);
});

test('a file with no ConfigMap is a whole backup', () => {
  expect(readBackup('blog.yaml', [empty.namespace, empty.model])).toEqual(empty);
});
