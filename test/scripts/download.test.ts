import { execFile, execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratchDir } from '../../scripts/image/layer.ts';
import { checkout } from '../../scripts/tools.ts';

const program = '#!/bin/sh\necho works\n';
const sum = hash('sha256', program);
const otherSum = hash('sha256', 'other');

/** Calls a function of download.sh with the URLs of `tool` and `sums` on a server that holds these files. */
async function call(name: string, files: Record<string, string | Buffer>, ...args: string[]): Promise<void> {
  await using server = createServer((request, response) => {
    const body = files[request.url?.slice(1) ?? ''];
    response.writeHead(body === undefined ? 404 : 200).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const site = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const script = ['--norc', '-c', 'source "$0"; "$@"', join(checkout, 'scripts/download.sh')];
  await promisify(execFile)('bash', [...script, name, `${site}/tool`, `${site}/sums`, ...args], {
    env: { PATH: process.env.PATH },
  });
}

test.for([
  ['a bare hash', sum],
  ['a list', `${otherSum}  tool.sig\n${otherSum}  other-tool\n${sum}  tool\n`],
  ['a list in binary mode, with CRLF', `${sum} *tool\r\n`],
  ['a list of paths', `${sum}  release/tool\n`],
])('a program is checked against %s, and can be run', async ([, sums = '']) => {
  using dir = scratchDir();
  const file = join(dir.path, 'my tools/tool');
  await call('download_program', { tool: program, sums }, file);
  expect(execFileSync(file, { encoding: 'utf8' })).toBe('works\n');
});

test.for([
  ['differs from its checksum', { tool: program, sums: otherSum }, `its makers publish ${otherSum}`],
  ['is not listed', { tool: program, sums: `${sum}  other-tool` }, 'does not list it'],
  ['has no checksum', { tool: program }, 'cannot download'],
  ['is missing', { sums: sum }, 'cannot download'],
] as const)('a file that %s is refused and leaves nothing', async ([, files, message]) => {
  using dir = scratchDir();
  await expect(call('download_program', files, join(dir.path, 'tool'))).rejects.toThrow(message);
  expect(readdirSync(dir.path)).toEqual([]);
});

test('an archive is checked, unpacked and removed', async () => {
  using dir = scratchDir();
  mkdirSync(join(dir.path, 'release'));
  writeFileSync(join(dir.path, 'release/helm'), program);
  const tool = execFileSync('tar', ['-cz', '-C', dir.path, 'release']);
  const bin = join(dir.path, 'bin');
  await call('download_archive', { tool, sums: hash('sha256', tool) }, bin, '--strip-components', '1', 'release/helm');
  expect(readdirSync(bin)).toEqual(['helm']);
  expect(readFileSync(join(bin, 'helm'), 'utf8')).toBe(program);
});
