// The local cluster's images. Hookline's is laid out by the same scripts as in the Dockerfile, and a release ships it on
// a smaller base.
import { chmodSync, copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { asRoot, needRoot, output, run } from '../process.ts';
import { type Architecture, checkout, installSystemPackages, ownArchitecture, toolBin } from '../tools.ts';
import type { Image } from './archive.ts';
import { cachedDir, cachedLayer, type Layer, layerAt, packLayer } from './layer.ts';
import { binutilsPath, crossLdd } from './toolchain.ts';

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

function nodeLayer(architecture: Architecture = ownArchitecture): Promise<Layer> {
  const script = join(checkout, 'image/collect-node.sh');
  const node = join(toolBin('node', architecture), 'node');
  const scripts = architecture === ownArchitecture ? [script] : [script, crossLdd];
  return cachedLayer('node', [node, ...scripts.map((file) => readFileSync(file))], (root) => {
    run([script, node, root], { env: { ...process.env, PATH: binutilsPath(architecture) } });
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
  architecture?: Architecture;
  /** The system under it. By default the charms' base, which a local cluster holds anyway. */
  base?: Layer;
}

/** Only the last layer changes with the code; it is written into `workDir`. */
export async function hooklineImage(parts: Parts, workDir: string): Promise<Image> {
  const { dist, source = checkout, pebble, architecture, base = await debianLayer('root') } = parts;
  const root = join(workDir, 'root');
  run([join(source, 'image/collect-hookline.sh'), dist, root]);
  return {
    architecture,
    layers: [
      base,
      await nodeLayer(architecture),
      ...(pebble ? [await pebbleLayer(pebble)] : []),
      await packLayer(root, join(workDir, 'hookline.tar')),
    ],
    config: {
      User: '65532:65532',
      Env: ['HOME=/', 'GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=16384'],
      Entrypoint: [
        '/opt/hookline/node/bin/node',
        '--max-semi-space-size=8',
        '--heap-growing-percent=10',
        '/opt/hookline/operator.mjs',
      ],
    },
  };
}
