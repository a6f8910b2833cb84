// The local cluster's images. Hookline's is laid out by the same scripts as in the Dockerfile.
import { chmodSync, copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { asRoot, needRoot, output, run } from '../process.ts';
import { checkout, installSystemPackages, toolBin } from '../tools.ts';
import type { Image } from './archive.ts';
import { cachedDir, cachedLayer, type Layer, layerAt, packLayer } from './layer.ts';

async function debianLayer(part: 'root' | 'redis'): Promise<Layer> {
  const script = join(import.meta.dirname, 'debian-root.sh');
  const inputs = [readFileSync(script), readFileSync(join(checkout, 'image/charm-users.sh'))];
  const dir = await cachedDir('debian', inputs, async (dir) => {
    installSystemPackages('debian-archive-keyring', 'mmdebstrap');
    console.error('Building a Debian root for the images, once; this takes about a minute');
    needRoot('install packages in that root');
    const proxies = Object.entries(process.env).filter(([name]) => /^(https?|no)_proxy$/.test(name));
    run(asRoot(['env', ...proxies.map(([name, value]) => `${name}=${value}`), script, dir]));
  });
  return layerAt(join(dir, `${part}.tar`));
}

function nodeLayer(): Promise<Layer> {
  const script = join(checkout, 'image/collect-node.sh');
  const node = join(toolBin('node'), 'node');
  return cachedLayer('node', [node, readFileSync(script)], (root) => {
    installSystemPackages('binutils');
    run([script, node, root]);
  });
}

function pebbleLayer(pebble: string): Promise<Layer> {
  return cachedLayer('pebble', [readFileSync(pebble)], (root) => {
    mkdirSync(join(root, 'opt/hookline/bin'), { recursive: true });
    copyFileSync(pebble, join(root, 'opt/hookline/bin/pebble'));
  });
}

function busyboxLayer(): Promise<Layer> {
  const busybox = join(toolBin('runtime'), 'busybox');
  return cachedLayer('busybox', [readFileSync(busybox)], (root) => {
    for (const folder of ['bin', 'etc', 'tmp']) mkdirSync(join(root, folder));
    chmodSync(join(root, 'tmp'), 0o1777);
    copyFileSync(busybox, join(root, 'bin/busybox'));
    for (const applet of output([busybox, '--list']).split('\n')) {
      if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
    }
  });
}

export const charmBase = 'localhost/hookline-base';

/** What every local cluster holds, by name. */
export async function stockImages(): Promise<Record<string, Image>> {
  const [busybox, debian] = [await busyboxLayer(), await debianLayer('root')];
  const pause = ['/bin/sh', '-c', 'trap exit TERM; sleep 2147483647 & wait'];
  return {
    'localhost/pause:1': { layers: [busybox], config: { Entrypoint: pause } },
    'localhost/busybox:1': { layers: [busybox], config: { Cmd: ['sh'] } },
    [`${charmBase}-plain:1`]: { layers: [debian], config: { Cmd: ['bash'] } },
    [`${charmBase}:1`]: await charmBaseImage(),
    'localhost/redis:7': { layers: [debian, await debianLayer('redis')], config: { Cmd: ['redis-server'] } },
  };
}

export async function charmBaseImage(): Promise<Image> {
  return { layers: [await debianLayer('root'), await nodeLayer()], config: { Cmd: ['bash'] } };
}

export interface Parts {
  dist: string;
  /** The source tree that `dist` was built from, if not this checkout. */
  source?: string;
  pebble: string | undefined;
}

/** Only the last layer changes with the code; it is written into `workDir`. */
export async function hooklineImage({ dist, source = checkout, pebble }: Parts, workDir: string): Promise<Image> {
  const root = join(workDir, 'root');
  run([join(source, 'image/collect-hookline.sh'), dist, root]);
  return {
    layers: [
      ...(await charmBaseImage()).layers,
      ...(pebble ? [await pebbleLayer(pebble)] : []),
      await packLayer(root, join(workDir, 'hookline.tar')),
    ],
    config: {
      User: '65532:65532',
      Env: ['HOME=/', 'GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072'],
      Entrypoint: [
        '/opt/hookline/node/bin/node',
        '--max-semi-space-size=8',
        '--heap-growing-percent=20',
        '/opt/hookline/operator.mjs',
      ],
    },
  };
}
