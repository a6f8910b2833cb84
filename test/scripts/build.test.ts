import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { build, escapeNonAscii } from '../../scripts/build/build.ts';
import { scratchDir } from '../../scripts/image/layer.ts';

const dist = scratchDir();
const read = (file: string) => readFileSync(join(dist.path, file), 'utf8');
beforeAll(() => build(dist.path), 60_000);
afterAll(() => dist[Symbol.dispose]());

test('the command runs outside the checkout, with no node_modules', () => {
  expect(execFileSync(join(dist.path, 'cli/hookline.mjs'), ['--help'], { encoding: 'utf8' })).toContain('status');
});

test.for(['agent.cjs', 'operator.mjs'])('%s is ASCII, so that V8 keeps it at one byte a character', (file) => {
  expect(read(file)).not.toMatch(/[\u0080-\uffff]/);
  expect(runInNewContext(escapeNonAscii('/^é…😀$/u.test("é…😀")'))).toBe(true);
});

test('the shim needs no library from the image that it runs in', () => {
  const headers = execFileSync('readelf', ['--program-headers', join(dist.path, 'hookline-shim')], {
    encoding: 'utf8',
  });
  expect(headers).toContain('LOAD');
  expect(headers).not.toContain('INTERP');
});

test("bundled packages' licences go with them", () => {
  expect(read('THIRD-PARTY-LICENSES')).toMatch(/^zod \S+ \(MIT\)\n\nMIT License/m);
});
