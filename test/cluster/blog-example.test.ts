// What `npm start` deploys.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { pods } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { test } from '../support/model.ts';

const folder = join(import.meta.dirname, '../../examples/blog');

test('both web units serve a page with the posts of the related back end', async ({ model }) => {
  const objects = readdirSync(folder)
    .flatMap((file) => parseAllDocuments(readFileSync(join(folder, file), 'utf8')))
    .map((document) => document.toJS())
    .filter(({ metadata }) => metadata.namespace);
  await model.apply(...objects.map((one) => ({ ...one, metadata: { ...one.metadata, namespace: model.name } })));
  await model.ready();
  for (const name of ['web-0', 'web-1']) {
    const url = `http://${(await model.get(pods, name)).status?.podIP}:8080/`;
    await until(async () => expect(await (await fetch(url)).text()).toContain('This page came over a relation'));
  }
});
