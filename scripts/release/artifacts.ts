// Builds every part of a release. Nothing here reaches the registry.
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../build/build.ts';
import { type Image, writeIndex } from '../image/archive.ts';
import { output } from '../process.ts';
import { type Architecture, toolBin } from '../tools.ts';
import { packageChart, renderChart, stampChart } from './chart.ts';
import { releaseImage } from './images.ts';
import { installManifest, installNamespace } from './install-manifest.ts';
import { cycloneDx, npmLibrary, scanImage } from './sbom.ts';
import { exportSource, type Source } from './source.ts';

export interface Options {
  architectures: readonly Architecture[];
  /** A file of chart values, for install.yaml. */
  values?: string;
}

export interface Artifacts {
  /** An OCI layout, with the images under one index. */
  layout: string;
  imageDigest: string;
  /** The folder of everything else. */
  files: string;
}

/** Helm's own name for it is the one that npm gives the command. */
export const chartFile = (version: string): string => `hookline-chart-${version}.tgz`;

function needNode(architecture: Architecture): void {
  try {
    toolBin('node', architecture);
  } catch (cause) {
    throw new Error(`cannot build the ${architecture} image without its Node; --only releases one architecture`, {
      cause,
    });
  }
}

/** `hookline-VERSION.tgz`, and its bill of materials. */
async function packCommand(source: Source, tree: string, files: string): Promise<void> {
  const bundled = await build(join(tree, 'dist'), { cliOnly: true });
  output(['npm', 'pack', '--loglevel=error', '--ignore-scripts', '--pack-destination', files, tree], { cwd: tree });
  writeFileSync(join(files, 'sbom-command.cdx.json'), cycloneDx(source, bundled.map(npmLibrary)));
}

/** `repository` is where the image will be. All is written under `dir`. */
export async function buildArtifacts(
  source: Source,
  repository: string,
  options: Options,
  dir: string,
): Promise<Artifacts> {
  const { version } = source;
  const [tree, files, layout] = [join(dir, 'source'), join(dir, 'files'), join(dir, 'layout')];
  const chart = join(tree, 'charts/hookline');
  exportSource(source, tree);
  mkdirSync(files);
  const manifest = () => installManifest(renderChart(chart, installNamespace, options.values), version);
  // These fail now, and not after an image has been built.
  manifest();
  for (const architecture of options.architectures) needNode(architecture);

  const images: Image[] = [];
  for (const architecture of options.architectures) {
    console.error(`Building the image for ${architecture}`);
    const image = await releaseImage(source, architecture, join(dir, architecture));
    scanImage(image, repository, version, join(files, `sbom-image-${architecture}.cdx.json`));
    images.push(image);
  }
  const imageDigest = writeIndex(layout, images);

  console.error('Packing the chart, install.yaml and the command');
  stampChart(chart, { repository, version, digest: imageDigest });
  packageChart(chart, dir);
  renameSync(join(dir, `hookline-${version}.tgz`), join(files, chartFile(version)));
  writeFileSync(join(files, 'install.yaml'), manifest());
  await packCommand(source, tree, files);
  writeFileSync(join(files, 'SHA256SUMS'), `${output(['sha256sum', ...readdirSync(files)], { cwd: files })}\n`);
  return { layout, imageDigest, files };
}
