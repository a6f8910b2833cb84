import { spawnSync } from 'node:child_process';
import { copyFileSync, globSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDir } from '../../scripts/image/layer.ts';
import { checkout } from '../../scripts/tools.ts';

function pod() {
  const dir = scratchDir();
  onTestFinished(() => dir[Symbol.dispose]());
  const [image, charm] = [join(dir.path, 'image'), join(dir.path, 'charm')];
  for (const file of ['bin/hookline-shim', 'bin/pebble', 'node/bin/node', 'agent.cjs', 'warm-start.zip']) {
    mkdirSync(dirname(join(image, file)), { recursive: true });
    writeFileSync(join(image, file), file, { mode: file.includes('bin/') ? 0o755 : 0o644 });
  }
  const script = join(image, 'bin/install-agent');
  copyFileSync(join(checkout, 'image/install-agent'), script);
  const mode = (file: string) => lstatSync(join(charm, file)).mode.toString(8);
  return {
    image,
    read: (file: string) => readFileSync(join(charm, file), 'utf8'),
    modes: () => Object.fromEntries(globSync('*/**/*', { cwd: charm }).map((file) => [file, mode(file)])),
    install: (args: string[], env = {}) =>
      spawnSync('sh', ['-c', 'umask 077; exec sh "$@"', 'sh', script, ...args], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH, HOOKLINE_CHARM_ROOT: charm, ...env },
      }),
  };
}

const agent = {
  'bin/agent.cjs': '100644',
  'bin/hookline-shim': '100755',
  'bin/juju-exec': '100755',
  'bin/warm-start.zip': '100644',
};

test('with no arguments, only the agent is copied', () => {
  const { install, modes, read } = pod();
  expect(install([])).toMatchObject({ status: 0, stderr: '' });
  expect(modes()).toEqual(agent);
  expect(read('bin/juju-exec')).toBe('bin/hookline-shim');
});

test('Node, Pebble and its identities are there for any user, after a second run too', () => {
  const { install, modes, read } = pod();
  const identities = 'identities:\n  charm: {access: admin} # 100%s $HOME \\n *';
  for (const _ of ['first', 'second']) {
    const result = install(['--node', 'web', 'cache'], { PEBBLE_IDENTITIES: identities });
    expect(result).toMatchObject({ status: 0, stderr: '' });
    expect(read('etc/pebble/identities.yaml')).toBe(`${identities}\n`);
    expect(modes()).toEqual({
      ...agent,
      'bin/pebble': '100755',
      'containers/cache': '40777',
      'containers/web': '40777',
      'etc/pebble': '40755',
      'etc/pebble/identities.yaml': '100644',
      'runtime/bin': '40755',
      'runtime/bin/node': '100755',
    });
  }
});

test('an image without Pebble refuses only charms with workload containers', () => {
  const { install, image } = pod();
  rmSync(join(image, 'bin/pebble'));
  expect(install(['web'])).toMatchObject({ status: 1, stderr: expect.stringContaining('built without Pebble') });
  expect(install(['--node']).status).toBe(0);
});
