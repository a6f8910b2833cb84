// Two versions of Hookline, as a second Helm release beside the one that the other tests share.
import { randomBytes } from 'node:crypto';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { distDir } from '../../../scripts/cluster/environment.ts';
import { annotations } from '../../../src/api/names.ts';
import { applications, models, namespaces, pods, statefulSets } from '../../../src/kube/resources.ts';
import { kube, kubectl, succeed, until } from '../../support/cluster.ts';
import { sql, TestModel, test, web } from '../../support/model.ts';
import { checkout, helm, replacedSince, scratchCopy } from './fixtures.ts';

const newField = 'example.org/written-by';

/** This build, with another agent, and with one more annotation in the pod template that it would write. */
async function nextVersionsImage(): Promise<string> {
  using dist = scratchCopy(distDir);
  const operator = join(dist.path, 'operator.mjs');
  const source = readFileSync(operator, 'utf8');
  const edited = source.replace('"kubectl.kubernetes.io/default-container":', `"${newField}": "next", $&`);
  expect(edited.length).toBeGreaterThan(source.length);
  writeFileSync(operator, edited);
  appendFileSync(join(dist.path, 'agent.cjs'), '\n// The next version.\n');
  const cluster = join(checkout, 'scripts/cluster/main.ts');
  return (await succeed(process.execPath, [cluster, 'hookline-image', '--dist', dist.path])).trim();
}

test.concurrent('helm upgrade and rollback restart no pod and fire no hook, and older agents can be rolled', async ({
  onTestFinished,
}) => {
  const shard = `s${randomBytes(4).toString('hex')}`;
  const stateNamespace = `${shard}-state`;
  const inRelease = ['--namespace', shard];
  const waiting = ['--wait', '--timeout=200s'];
  const shared = JSON.parse(await helm('get', 'values', 'hookline', '--namespace', 'hookline-system', '-o=json'));
  const first = `${shared.image.repository}:${shared.image.tag}`;
  const install = (image: string) => {
    const values = { ...shared, shard, stateNamespace, image: { ...shared.image, tag: image.split(':')[1] } };
    const release = [shard, join(checkout, 'charts/hookline'), ...inRelease, '--create-namespace'];
    return succeed('helm', ['upgrade', '--install', ...release, ...waiting, '--values', '-'], JSON.stringify(values));
  };
  const [next] = await Promise.all([nextVersionsImage(), install(first)]);
  const model = await TestModel.create({}, { operator: shard });
  onTestFinished(async () => {
    await model.destroy();
    await model.gone(models, model.name);
    await helm('uninstall', shard, ...inRelease, '--no-hooks');
    for (const name of [shard, stateNamespace]) await kube.remove(namespaces, { name });
  }, 200_000);

  await model.apply(
    model.application('web', web),
    model.application('sql', sql),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const agents = (expected: Record<string, { image: string; outdated: boolean }>) =>
    until(async () => {
      const shown = (await model.list(applications)).map(({ metadata, status }) => [metadata.name, status?.agent]);
      expect(Object.fromEntries(shown)).toEqual(expected);
    });
  const generations = async () => (await model.list(statefulSets)).map(({ metadata }) => metadata.generation);

  /** Nothing happens by itself, and then a change of config reaches one side, and through it the other. */
  async function expectUndisturbedBy(change: () => Promise<unknown>, title: string) {
    const before = { pods: await model.podUids(), generations: await generations() };
    model.forget();
    await change();
    const stop = model.on('web', 'config-changed', 'relation-set -r "$(relation-ids db)" title="$(config-get title)"');
    await model.change('web', { config: { title } });
    await model.ran('sql/0', 'db-relation-changed');
    await model.ready();
    stop();
    expect([...model.hooks('web/0'), ...model.hooks('sql/0')]).toEqual(['config-changed', 'db-relation-changed web/0']);
    expect({ pods: await model.podUids(), generations: await generations() }).toEqual(before);
    for (const { status } of await model.list(pods))
      expect(status?.containerStatuses).toMatchObject([{ restartCount: 0 }]);
  }

  await expectUndisturbedBy(async () => {
    await install(next);
    await agents({ web: { image: first, outdated: true }, sql: { image: first, outdated: true } });
  }, 'Upgraded');

  const before = await model.podUids();
  await kubectl('annotate', 'capp/web', `${annotations.roll}=1`, '-n', model.name);
  await model.ran('web/0', 'upgrade-charm');
  await model.ready();
  await agents({ web: { image: next, outdated: false }, sql: { image: first, outdated: true } });
  expect(await replacedSince(model, before)).toEqual(['web-0']);
  expect(await model.get(pods, 'web-0')).toMatchObject({
    metadata: { annotations: { [newField]: 'next' } },
    spec: { initContainers: [{ image: next }] },
  });

  await expectUndisturbedBy(async () => {
    // As a sync would take it off.
    await kubectl('annotate', 'capp/web', `${annotations.roll}-`, '-n', model.name);
    await helm('rollback', shard, '1', ...inRelease, ...waiting);
    await agents({ web: { image: next, outdated: true }, sql: { image: first, outdated: false } });
  }, 'Rolled back');
}, 400_000);
