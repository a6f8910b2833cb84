import { describe, expect } from 'vitest';
import { kinds } from '../../src/api/kinds.ts';
import { apiVersion } from '../../src/api/names.ts';
import { applications, models, relations } from '../../src/kube/resources.ts';
import { kubectl, run } from '../support/cluster.ts';
import { sql, test, web } from '../support/model.ts';

const files = { 'metadata.yaml': 'name: x' };
const digest = 'a'.repeat(64);

describe('admission', () => {
  test.concurrent.for([
    ['Application', 'web-1', { charm: { files } }, 'has a letter in every part'],
    ['Application', 'w'.repeat(53), { charm: { files } }, 'at most 52'],
    ['Application', 'web', {}, 'spec.charm: Required'],
    ['Application', 'web', { charm: {} }, 'set exactly one of files, url'],
    ['Application', 'web', { charm: { files, oci: 'x' } }, 'set exactly one of files, url'],
    ['Application', 'web', { charm: { url: 'https://example.org/x.charm' } }, 'url and sha256 go together'],
    ['Application', 'web', { charm: { url: 'file:///etc/passwd', sha256: digest } }, 'spec.charm.url'],
    ['Application', 'web', { charm: { files }, scale: -1 }, 'spec.scale'],
    ['Application', 'web', { charm: { files }, removal: { storage: 'Keep' } }, '"Destroy", "Release"'],
    ['Application', 'web', { charm: { files }, pod: { hostNetwork: true } }, 'hostNetwork'],
    ['Relation', 'r', { endpoints: ['web'] }, 'give two endpoints'],
    ['Relation', 'r', { endpoints: ['web', 'Sql:db'] }, 'spec.endpoints[1]'],
    ['Model', 'a.b', {}, 'must be that of a namespace'],
    ['Model', 'fast', { updateStatusInterval: '10ms' }, 'at least 1s'],
  ] as const)('refuses the %s %s with %j, and so does the schema alone', async ([kind, name, spec, message]) => {
    const manifest = JSON.stringify({ apiVersion, kind, metadata: { name }, spec });
    const { code, stderr } = await run('kubectl', ['create', '--dry-run=server', '-f', '-'], manifest);
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);

    const { spec: schema, name: rule } = kinds.find((one) => one.kind === kind) ?? {};
    const isGoodName = !rule || (name.length <= rule.maxLength && new RegExp(`^${rule.pattern}$`).test(name));
    expect(isGoodName && schema?.safeParse(spec).success).toBe(false);
  });

  test.concurrent('a Relation’s endpoints can be corrected, then only spelt out; and every kind is among `charms`', async ({
    model,
  }) => {
    const relate = (...endpoints: string[]) => model.apply(model.relation('r', endpoints));
    const established = async () => {
      await model.reaches(relations, 'r', { kind: 'ready' });
      return (await model.get(relations, 'r')).status;
    };
    await model.apply(model.application('web', web, { scale: 0 }), model.application('sql', sql, { scale: 0 }));
    await relate('web', 'slq');
    await model.reaches(relations, 'r', { reason: 'ApplicationNotFound' });
    await relate('web', 'sql');
    const { id } = (await established()) ?? {};
    for (const endpoints of [
      ['sql:db', 'web:db'],
      ['web', 'sql:db'],
    ]) {
      await relate(...endpoints);
      expect(await established()).toMatchObject({ id, endpoints: ['web:db', 'sql:db'] });
    }
    for (const endpoints of [
      ['web', 'other'],
      ['web', 'sq'],
      ['web', 'web:db'],
      ['web:cluster', 'sql'],
    ])
      await expect(relate(...endpoints)).rejects.toThrow('an established relation keeps its endpoints');
    expect(await kubectl('get', 'charms', '-n', model.name, '-o=name')).toContain('relation.hookline.dev/r');
    expect(await kubectl('explain', 'capp.spec.removal.storage')).toContain('There is no default');
  });
});

test.concurrent('a bad spec is stalled with its cause and fix, and what runs keeps running', async ({ model }) => {
  const good = model.application('web', web, { config: { title: 'Good' } });
  await model.apply(good);
  await model.ready();
  const pods = await model.podUids();
  model.forget();

  const withMetadata = (metadata: object) =>
    model.application('web', { ...web, metadata: { ...web.metadata, ...metadata } });
  const cases = [
    [model.application('web', web, { config: { titel: 'x' } }), 'InvalidConfig', /titel.*title/],
    [model.application('web', web, { config: { port: 'eighty' } }), 'InvalidConfig', /port.*int/],
    [model.application('web', web, { charm: { files: { dispatch: '' } } }), 'InvalidCharm', /metadata\.yaml/],
    [
      model.application('web', web, { charm: { files: { 'metadata.yaml': 'name: [' } } }),
      'InvalidCharm',
      /metadata\.yaml/,
    ],
    [withMetadata({ assumes: ['juju >= 9'] }), 'UnmetAssumes', /juju >= 9/],
    [model.application('web', web, { storage: { data: {} } }), 'InvalidStorage', /"data".*has none/],
  ] as const;
  for (const [application, reason, message] of cases) {
    await model.apply(application);
    await model.reaches(applications, 'web', { kind: 'stalled', reason, message });
    expect(await model.exec('web/0', 'config-get title')).toBe('Good');
  }
  await model.reaches(models, model.name, { kind: 'stalled', message: 'Application web' });

  await model.apply(good);
  await model.ready();
  expect([await model.podUids(), model.hooks('web/0')]).toEqual([pods, []]);
});

test.concurrent('a Relation names what it waits for, or what is wrong with its endpoints', async ({ model }) => {
  const none = { scale: 0 };
  await model.apply(model.relation('first', ['app:main', 'sql']));
  await model.reaches(relations, 'first', { kind: 'waiting', reason: 'ApplicationNotFound', message: 'app' });

  const requires = { main: { interface: 'sql', limit: 1 }, reports: 'sql' };
  await model.apply(
    model.application('app', { metadata: { requires } }, none),
    model.application('sql', sql, none),
    model.application('other', sql, none),
  );
  await model.reaches(relations, 'first', { kind: 'ready' });

  const cases = [
    ['unknown', ['app:mian', 'sql'], /mian.*main/],
    ['ambiguous', ['app', 'other'], /ambiguous relation.*main.*reports/],
    ['unfit', ['sql', 'other'], /no relations found/],
    ['over', ['app:main', 'other'], /maximum relation limit of 1/],
    ['twice', ['sql:db', 'app:main'], /Relation first already relates/],
  ] as const;
  for (const [name, endpoints, message] of cases) {
    await model.apply(model.relation(name, [...endpoints]));
    await model.reaches(relations, name, { kind: 'stalled', message });
  }
  await model.reaches(relations, 'first', { kind: 'ready' });

  await model.remove(relations, 'twice');
  await model.remove(relations, 'first');
  await model.reaches(relations, 'over', { kind: 'ready' });
});

test.concurrent('an Application that comes before its Model waits for it by name', async ({ model }) => {
  await model.remove(models, model.name);
  await model.gone(models, model.name);
  await model.apply(model.application('web', web, { scale: 0 }));
  await model.reaches(applications, 'web', { kind: 'waiting', message: `Model ${model.name}` });
  await model.apply({ apiVersion, kind: 'Model', metadata: { name: model.name } });
  await model.reaches(applications, 'web', { kind: 'ready' });
});
