// A release's image for one architecture. It is cross-built, so nothing in it has to run on this machine.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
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

interface CondaPackage {
  name: string;
  version: string;
  license?: string;
  build: string;
  subdir: string;
  files: string[];
  extracted_package_dir: string;
}

/** The conda packages that the image has a file of. Node's own release has none: it is one program, which scanners know. */
function nodePackages(architecture: Architecture, layers: Layer[]): CondaPackage[] {
  const records = join(toolBin('node', architecture), '../conda-meta');
  if (!existsSync(records)) return [];
  const shipped = new Set(layers.flatMap(({ file }) => output(['tar', '--list', '--file', file]).split('\n')));
  return readdirSync(records)
    .filter((name) => name.endsWith('.json'))
    .map((name): CondaPackage => JSON.parse(readFileSync(join(records, name), 'utf8')))
    .filter(({ files }) => files.some((file) => shipped.has(`./opt/hookline/node/${file}`)));
}

const condaLibrary = (from: CondaPackage): Component =>
  library('conda', from, `?build=${from.build}&channel=conda-forge&subdir=${from.subdir}`);

/** Conda leaves a package's licence texts in its own cache, and some packages come with none. */
function copyLicenses({ name, license, extracted_package_dir }: CondaPackage, root: string): void {
  const from = join(extracted_package_dir, 'info/licenses');
  if (existsSync(from)) cpSync(from, join(root, 'opt/hookline/node/licenses', name), { recursive: true });
  else console.error(`Conda has no licence text for ${name}; the bill of materials names its licence, ${license}`);
}

/** Lists, in the image, what no scanner can find there: packages that were bundled, linked in or copied. */
function componentsLayer(source: Source, components: Component[], conda: CondaPackage[], dir: string): Promise<Layer> {
  const root = join(dir, 'components');
  mkdirSync(join(root, 'opt/hookline'), { recursive: true });
  const list = cycloneDx(source, [...components, ...conda.map(condaLibrary)]);
  writeFileSync(join(root, 'opt/hookline/components.cdx.json'), list);
  for (const each of conda) copyLicenses(each, root);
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

  const components = [...bundled.map(npmLibrary), muslComponent(architecture, musl)];
  const conda = nodePackages(architecture, image.layers);
  const layers = [...image.layers, await componentsLayer(source, components, conda, dir)];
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
