// Builds a release and pushes it, or finishes one that was cut short.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../tools.ts';
import { buildArtifacts, chartFile, type Options } from './artifacts.ts';
import { commitAnnotation, imageAnnotation, type Plan, planRelease } from './plan.ts';
import type { Registry } from './registry.ts';
import { committedSource, type Source } from './source.ts';

const planFor = (source: Source, registry: Registry): Plan =>
  planRelease(source, registry.repositories, registry.tagged(source.version));

/** Does a step that writes to the registry, and says what to do if it fails. */
function pushing<T>(advice: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    throw new Error(`${cause instanceof Error ? cause.message : cause}\n${advice}`, { cause });
  }
}

/** Uploads everything, and then tags the files, which takes the version. */
async function begin(source: Source, registry: Registry, options: Options, dir: string): Promise<void> {
  const { image } = registry.repositories;
  const { layout, imageDigest, files } = await buildArtifacts(source, image, options, dir);
  if (committedSource().commit !== source.commit) {
    throw new Error('cannot release: the checkout moved to another commit during the build; run this again');
  }
  console.error(`Pushing ${image}@${imageDigest}`);
  const annotations = { [commitAnnotation]: source.commit, [imageAnnotation]: imageDigest };
  const filesDigest = pushing('Nothing has been released. Once that is fixed, run this again.', () => {
    registry.pushImage(layout, imageDigest);
    return registry.pushFiles(files, readdirSync(files), annotations);
  });
  if (planFor(source, registry).kind !== 'build') {
    throw new Error(`cannot release ${source.version}: another run has taken that version meanwhile`);
  }
  registry.tag('files', filesDigest, source.version);
}

/** Works from the registry's files alone, so that a second run does just what the first would have. */
function finish(source: Source, registry: Registry, folder: string): void {
  const { version } = source;
  const plan = planFor(source, registry);
  if (plan.kind !== 'finish')
    throw new Error(`cannot find ${registry.repositories.files}:${version}, which was pushed`);
  rmSync(folder, { recursive: true, force: true });
  registry.pullFiles(version, folder);
  if (plan.missing.includes('image')) registry.tag('image', plan.imageDigest, version);
  if (plan.missing.includes('chart')) registry.pushChart(join(folder, chartFile(version)));
}

/** Builds in `dir`. Gives the folder that keeps a copy of the release's files. */
export async function release(source: Source, registry: Registry, options: Options, dir: string): Promise<string> {
  if (planFor(source, registry).kind === 'build') await begin(source, registry, options, dir);
  else
    console.error(`Finishing ${source.version}, which was cut short, as it was built then and with that run's flags`);
  const folder = join(checkout, 'dist/release', source.version);
  pushing('The release is not complete. To finish it, run this again.', () => finish(source, registry, folder));
  return folder;
}
