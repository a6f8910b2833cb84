// What the tools print and take, against the PyYAML that charms use.
import { expect, test } from 'vitest';
import { hardTexts, inPython } from '../../support/hard-text.ts';
import { Hook, inRelationHook } from './hook.ts';

const texts = await hardTexts(Number(process.env.RUNS ?? 500));
const loaders = ['SafeLoader', 'CSafeLoader'];

async function printedFor(text: string): Promise<string[]> {
  const run = { kind: 'action', name: 'backup', params: { list: [text, { text }] } } as const;
  const hook = new Hook({ env: inRelationHook, run, snapshot: { config: { text } } });
  await hook.out('relation-set -r 2 --app --file -', JSON.stringify({ [text]: text, z: 'z' }));
  const commands = ['relation-get -r 2 --app - web', 'config-get --format=yaml text', 'action-get'];
  return Promise.all(commands.map((command) => hook.out(command)));
}

let printedOnce: Promise<string[][]> | undefined;

test.for(loaders)("%s reads any text back from the tools' YAML", async (loader) => {
  printedOnce ??= Promise.all(texts.map(printedFor));
  const printed = (await printedOnce).flat();
  expect(await inPython(`yaml.load(text, yaml.${loader})`, printed)).toEqual(
    texts.flatMap((text) => [{ [text]: text, z: 'z' }, text, { list: [text, { text }] }]),
  );
});

test("the tools' JSON is good YAML too", async () => {
  const printed = await Promise.all(
    texts.map((text) => new Hook({ snapshot: { config: { text } } }).out('config-get --format=json')),
  );
  expect(await inPython('[json.loads(text), yaml.safe_load(text)]', printed)).toEqual(
    texts.map((text) => [{ text }, { text }]),
  );
});

test.for([
  'yaml.dump({text: text}, Dumper=yaml.SafeDumper)',
  'yaml.dump({text: text}, Dumper=yaml.CSafeDumper)',
  'json.dumps({text: text})',
])('what %s writes is stored as it was', async (expression) => {
  const stored = (await inPython(expression, texts)).map(async (input) => {
    const hook = new Hook();
    const { stderr } = await hook.call('state-set --file -', String(input));
    return stderr ? `${stderr} for ${input}` : hook.effects()?.state;
  });
  expect(await Promise.all(stored)).toEqual(texts.map((text) => [[text, text]]));
});

test('numbers keep their digits and their type', async () => {
  const hook = new Hook({ snapshot: { config: { id: 1234567890123456789n, large: 1e21, small: -1e-7 } } });
  const printed = [await hook.out('config-get'), await hook.out('config-get --format=json')];
  const expected = "{'id': 1234567890123456789, 'large': 1e+21, 'small': -1e-07}";
  expect(await inPython("repr((json.loads if text[0] == '{' else yaml.safe_load)(text))", printed)).toEqual([
    expected,
    expected,
  ]);
  expect(await hook.out('config-get id')).toBe('1234567890123456789\n');
});
