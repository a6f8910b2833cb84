import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, statSync, symlinkSync } from 'node:fs';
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

test('`juju status`, which suites run every second, loads under a megabyte of code, through a link of that name', () => {
  const juju = join(dist.path, 'juju');
  symlinkSync('cli/hookline-juju.mjs', juju);
  const listLoaded = `import { registerHooks } from 'node:module';
    registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) });`;
  const { stdout, stderr } = spawnSync(
    process.execPath,
    ['--import', `data:text/javascript,${encodeURIComponent(listLoaded)}`, juju, 'status'],
    { encoding: 'utf8', env: { KUBECONFIG: '/nonexistent', NODE_DISABLE_COMPILE_CACHE: '1' } },
  );
  expect(stderr).toMatch(/^ERROR cannot find a kubeconfig/);
  const sizes = stdout.match(/^file:.*/gm)?.map((url) => statSync(new URL(url)).size) ?? [];
  expect(sizes.length).toBeGreaterThan(5);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(1024 ** 2);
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
  expect(read('THIRD-PARTY-LICENSES')).toMatch(
    /^@fontsource-variable\/inter \S+ \(OFL-1.1\)\n\n.*SIL OPEN FONT LICENSE/ms,
  );
});
