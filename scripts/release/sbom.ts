// Bills of materials, in CycloneDX.
import { join } from 'node:path';
import { type Image, writeArchive } from '../image/archive.ts';
import { scratchDir } from '../image/layer.ts';
import { run } from '../process.ts';
import { toolBin } from '../tools.ts';
import type { Source } from './source.ts';

interface Package {
  name: string;
  version: string;
  license?: string;
}

export interface Component {
  type: 'library';
  name: string;
  version: string;
  purl: string;
  licenses?: [{ expression: string }];
}

/** `kind` and `qualifiers` are those parts of a package URL. */
export function library(kind: string, { name, version, license }: Package, qualifiers = ''): Component {
  const purl = `pkg:${kind}/${name.replace('@', '%40')}@${encodeURIComponent(version)}${qualifiers}`;
  return { type: 'library', name, version, purl, ...(license && { licenses: [{ expression: license }] }) };
}

export const npmLibrary = (bundled: Package): Component => library('npm', bundled);

/** What Hookline is made of. `npm sbom` would list the lock file, most of which builds and tests it, and is not shipped. */
export function cycloneDx({ version }: Source, components: Component[]): string {
  const component = { type: 'application', name: 'hookline', version, licenses: [{ expression: 'Apache-2.0' }] };
  // npm may install one version of a package in several places.
  const distinct = [...new Map(components.map((each) => [each.purl, each])).values()];
  const document = { bomFormat: 'CycloneDX', specVersion: '1.6', version: 1, metadata: { component } };
  return `${JSON.stringify({ ...document, components: distinct }, null, 2)}\n`;
}

/** Writes what Syft finds in the image: Debian's packages, Pebble's Go modules, and the image's own list of the rest. */
export function scanImage(image: Image, name: string, version: string, file: string): void {
  using dir = scratchDir();
  const archive = join(dir.path, 'image.tar');
  writeArchive(archive, `${name}:${version}`, image);
  const what = ['--from=oci-archive', archive, `--source-name=${name}`, `--source-version=${version}`];
  const how = ['--quiet', '--select-catalogers=+sbom-cataloger,-file', `--output=cyclonedx-json@1.6=${file}`];
  run([join(toolBin('syft'), 'syft'), 'scan', ...what, ...how], {
    env: { ...process.env, SYFT_CHECK_FOR_APP_UPDATE: 'false' },
  });
}
