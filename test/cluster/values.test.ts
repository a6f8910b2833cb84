// Awkward values from a user's file to a charm and back, judged by kubectl, the API server, ops and PyYAML.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { opsLibrary, opsVersions } from '../../scripts/test-inputs.ts';
import { applications, units } from '../../src/kube/resources.ts';
import { folderOf, printed } from '../cli/hookline.ts';
import { kubectl, succeed } from '../support/cluster.ts';
import { hardTexts, inPython } from '../support/hard-text.ts';
import { TestModel } from '../support/model.ts';

const model = new TestModel();
const ok = (...words: string[]) => printed('-n', model.name, ...words);

const texts = Object.fromEntries(
  (await hardTexts(Number(process.env.RUNS ?? 30))).map((text, at) => [`text-${at}`, text]),
);
const [textsInYaml] = await inPython('yaml.safe_dump(json.loads(text))', [JSON.stringify(texts)]);
const indented = (spaces: number) => String(textsInYaml).replace(/^(?=.)/gm, ' '.repeat(spaces));

/** What is not text is reported as Python spells it, so that this test's own JSON cannot round it. */
const charm = `
import json, ops, subprocess, yaml

def spelled(values):
    return {key: value if isinstance(value, str) else [repr(value)] for key, value in values.items()}

class Echo(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.config_changed, self.share)
        framework.observe(self.on.echo_action, self.echo)

    def texts(self):
        return {key: value for key, value in self.config.items() if key.startswith('text-')}

    def share(self, _):
        self.model.get_relation('peers').data[self.unit].update(self.texts())
        self.unit.status = ops.ActiveStatus(f"id {self.config['id']}")

    def echo(self, event):
        tool = lambda *words: yaml.safe_load(subprocess.check_output(words))
        peers = self.model.get_relation('peers')
        report = {
            'config': [self.config, tool('config-get')],
            'params': [event.params, tool('action-get')],
            'bag': [peers.data[self.unit], tool('relation-get', '-r', str(peers.id), '-', self.unit.name)],
        }
        report = {name: [spelled(one) for one in readings] for name, readings in report.items()}
        event.set_results({'report': json.dumps(report), **self.texts()})

ops.main(Echo)
`;

const inputs = {
  'echo/metadata.yaml': 'name: echo\npeers: {peers: {interface: echo}}',
  'echo/config.yaml': `options:
  id: {type: int}
  floor: {type: int, default: -9223372036854775807}
  serial: {type: string}
  mode: {type: string}
${Object.keys(texts)
  .map((name) => `  ${name}: {type: string}`)
  .join('\n')}`,
  'echo/actions.yaml':
    'echo: {params: {id: {type: integer}, list: {type: array}}, additionalProperties: {type: string}}',
  'echo/dispatch': '#!/bin/sh\nPYTHONPATH=venv exec python3 src/charm.py',
  'echo/src/charm.py': charm,
  'bundle.yaml': `applications:
  echo:
    charm: ./echo
    scale: 1
    options:
      id: 1234567890123456789
      serial: 18446744073709551615
      mode: 0755
${indented(6)}`,
  'params.yaml': `version: 1.10\nlist: [9007199254740993]\n${indented(0)}`,
};

const config = {
  ...texts,
  id: ['1234567890123456789'],
  floor: ['-9223372036854775807'],
  serial: '18446744073709551615',
  mode: '0755',
};

async function echo(...words: string[]) {
  const [results] = await inPython('yaml.safe_load(text)', [await ok('run', 'echo/0', 'echo', ...words)]);
  expect(results).toMatchObject(texts);
  return JSON.parse((results as { report: string }).report);
}

test("a bundle's options and an action's parameters reach ops and PyYAML as they were written", async () => {
  const files = folderOf(inputs);
  cpSync(await opsLibrary(opsVersions[0]), files('echo/venv'), { recursive: true });
  await succeed('kubectl', ['create', '-f', '-'], await ok('import-bundle', '--strict', files('bundle.yaml')));
  onTestFinished(() => model.destroy());
  await ok('wait', 'echo');
  const params = { ...texts, id: ['9223372036854775807'], version: '1.10', list: ['[9007199254740993]'] };
  expect(await echo('id=9223372036854775807', '--params', files('params.yaml'))).toEqual({
    config: [config, config],
    params: [params, params],
    bag: [expect.objectContaining(texts), expect.objectContaining(texts)],
  });

  // To a reader that has only floats, this is no change at all.
  const id = '1234567890123456788';
  writeFileSync(files('echo.yaml'), await ok('config', 'echo', `id=${id}`, '--dry-run', '-o', 'yaml'));
  expect(await ok('plan', '-f', files('echo.yaml'))).toContain('config-changed');
  await kubectl('apply', '-f', files('echo.yaml'));
  await ok('wait', 'echo');
  await model.reaches(units, 'echo-0', { message: `id ${id}` });
  expect(await ok('config', 'echo', 'id')).toBe(`${id}\n`);
  expect(await ok('plan', '-f', files('echo.yaml'))).toBe('Nothing would change.\n');
  expect((await echo()).config[0]).toEqual({ ...config, id: [id] });

  // kubectl rounds a bare integer that it changes, and no charm is given the result.
  const bare = readFileSync(files('echo.yaml'), 'utf8').replace(`"${id}"`, '2234567890123456789');
  writeFileSync(files('echo.yaml'), bare);
  expect(await ok('plan', '-f', files('echo.yaml'))).toMatch(/warning: .*config.id .* may round: quote it/);
  await kubectl('apply', '-f', files('echo.yaml'));
  await model.reaches(applications, 'echo', { reason: 'InvalidConfig', message: /rounded .* "id": quote it/ });
  expect(await model.exec('echo/0', 'config-get id')).toBe(id);
  await ok('config', 'echo', 'id=2234567890123456789', '--wait');
  expect(await model.exec('echo/0', 'config-get id')).toBe('2234567890123456789');

  const binary = { ...model.readableSecret('key', {}), data: { serial: Buffer.from([0x61, 0xff]).toString('base64') } };
  await model.apply(binary);
  await model.change('echo', {
    config: { serial: null },
    configFrom: { serial: { secretName: 'key', key: 'serial' } },
  });
  await model.reaches(applications, 'echo', { reason: 'InvalidSecretValue', message: 'is not UTF-8' });
  expect(await model.runAction('echo/0', 'echo', { paramsFrom: { serial: { secretName: 'key' } } })).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('is not UTF-8'),
  });

  const saved = `{key: str(value) for one in yaml.load_all(text, yaml.CSafeLoader) if one['kind'] == 'Application'
    for key, value in one['spec']['config'].items()}`;
  expect(await inPython(saved, [await ok('backup', '-')])).toMatchObject([{ ...texts, id: '2234567890123456789' }]);
});
