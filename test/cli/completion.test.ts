import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderOf, printed } from './hookline.ts';

const completed = async (line: string) =>
  (await printed('__complete', '--', line)).split('\n').flatMap((one) => one.split('\t')[0] || []);

test.for<[string, string[]]>([
  ['hookline debug-', ['debug-hooks', 'debug-code']],
  ['hookline -n status sca', ['scale']],
  ['hookline __', []],
  ['hookline help wh', ['why']],
  ['hookline deploy ./web --wat', ['--watch']],
  ['hookline relate --names', ['--namespace']],
  ['hookline deploy "a b" --trust ', ['None', 'Namespace', 'Cluster']],
  ['hookline status --output=j', ['--output=json']],
  ['hookline completion ', ['bash', 'zsh', 'fish']],
  ['hookline deploy ', []],
  ['hookline exec web/0 -- ls --re', []],
  ['hookline --kubeconfig /no/such/file why ', []],
])('`%s` goes on with %j', async ([line, expected]) => {
  expect(await completed(line)).toEqual(expected);
});

test('bash gets the part after an equals sign, and runs nothing that was typed', async () => {
  const path = folderOf({
    script: await printed('completion', 'bash'),
    hookline: `#!/bin/sh\nprintf '%s\\tas data\\n' --output=json\n`,
  });
  const press = `. ./script; COMP_LINE='hookline $(touch ran) --output=j'; COMP_POINT=99; _hookline hookline j; echo "\${COMPREPLY[@]}"`;
  const env = { PATH: `${path()}:${process.env.PATH}` };
  expect(execFileSync('bash', ['-c', press], { cwd: path(), env, encoding: 'utf8' })).toBe('json\n');
  expect(existsSync(path('ran'))).toBe(false);
});
