import { readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { print } from '../../../src/cli/juju/output.ts';
import { folderOf } from '../hookline.ts';

test.each(['new', 'old'])('only its owner may read the %s file that --output names', (name) => {
  const output = folderOf({ old: 'longer than what replaces it' })(name);
  print({ output }, { key: 'value' });
  expect([readFileSync(output, 'utf8'), statSync(output).mode & 0o777]).toEqual(['key: value\n', 0o600]);
});
