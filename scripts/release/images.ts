// A release's image for one architecture. It is cross-built, so nothing in it has to run on this machine.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../build/build.ts';
import type { Image } from '../image/archive.ts';
import { hooklineImage } from '../image/images.ts';
import { compressed, type Layer, packLayer } from '../image/layer.ts';
import { gccFor, processors } from '../image/toolchain.ts';
import { type Command, output, run } from '../process.ts';
import { type Architecture, installSystemPackages, toolBin } from '../tools.ts';
import { type Component, cycloneDx, library, npmLibrary } from './sbom.ts';
import type { Source } from './source.ts';

/** What `musl-gcc` does, for a musl that is unpacked in a folder. */
function muslCompiler(architecture: Architecture, musl: string): Command {
  const specs = join(musl, `usr/lib/${processors[architecture]}-linux-musl/musl-gcc.specs`);
  writeFileSync(specs, readFileSync(specs, 'utf8').replaceAll('/usr/', `${musl}/usr/`));
  return [gccFor(architecture), '-specs', specs];
}

function muslComponent(architecture: Architecture, musl: string): Component {
  const version = /^Version: (.*)/m.exec(readFileSync(join(musl, 'var/lib/dpkg/status.d/musl'), 'utf8'))?.[1] ?? '';
  return library('deb/debian', { name: 'musl', version, license: 'MIT' }, `?arch=${architecture}&distro=debian-12`);
}

/** The conda packages that the image has a file of. Node's own release has none: it is one program, which scanners know. */
function nodeLibraries(architecture: Architecture, layers: Layer[]): Component[] {
  const records = join(toolBin('node', architecture), '../conda-meta');
  if (!existsSync(records)) return [];
  const shipped = new Set(layers.flatMap(({ file }) => output(['tar', '--list', '--file', file]).split('\n')));
  return readdirSync(records)
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(records, name), 'utf8')))
    .filter(({ files }) => files.some((file: string) => shipped.has(`./opt/hookline/node/${file}`)))
    .map((record) => library('conda', record, `?build=${record.build}&channel=conda-forge&subdir=${record.subdir}`));
}

/** Lists, in the image, what no scanner can find there: packages that were bundled, linked in or copied. */
function componentsLayer(source: Source, components: Component[], dir: string): Promise<Layer> {
  const root = join(dir, 'components');
  mkdirSync(join(root, 'opt/hookline'), { recursive: true });
  writeFileSync(join(root, 'opt/hookline/components.cdx.json'), cycloneDx(source, components));
  return packLayer(root, join(dir, 'components.tar'));
}

/** Its layers are files in `dir`. */
export async function releaseImage(source: Source, architecture: Architecture, dir: string): Promise<Image> {
  const [debian, dist] = [join(dir, 'debian'), join(dir, 'dist')];
  const musl = join(debian, 'musl');
  installSystemPackages('debian-archive-keyring');
  run([join(import.meta.dirname, 'debian-base.sh'), architecture, debian]);
  const bundled = await build(dist, { compiler: muslCompiler(architecture, musl) });
  const base = await packLayer(join(debian, 'root'), join(dir, 'base.tar'));
  const pebble = join(toolBin('pebble', architecture), 'pebble');
  const image = await hooklineImage({ dist, pebble, architecture, base }, dir);

  const components = [
    ...bundled.map(npmLibrary),
    ...nodeLibraries(architecture, image.layers),
    muslComponent(architecture, musl),
  ];
  const layers = [...image.layers, await componentsLayer(source, components, dir)];
  const Labels = {
    'org.opencontainers.image.title': 'Hookline',
    'org.opencontainers.image.version': source.version,
    'org.opencontainers.image.revision': source.commit,
    'org.opencontainers.image.licenses': 'Apache-2.0 AND GPL-3.0-only AND MIT',
  };
  return {
    architecture,
    layers: await Promise.all(layers.map((layer, index) => compressed(layer, join(dir, `${index}.tar.gz`)))),
    config: { ...image.config, Labels },
  };
}
