import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export interface BundledPackage {
  name: string;
  version: string;
  license?: string;
  folder: string;
}

/** The npm packages that these bundled files come from. */
export function bundledPackages(root: string, bundledFiles: string[]): BundledPackage[] {
  const folders = new Set(bundledFiles.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  return [...folders].sort().map((path) => {
    const folder = resolve(root, path);
    const { name, version, license } = JSON.parse(readFileSync(resolve(folder, 'package.json'), 'utf8'));
    return { name, version, license, folder };
  });
}

export function thirdPartyLicenses(packages: BundledPackage[]): string {
  const sections = packages.map(({ name, version, license = 'see below', folder }) => {
    const texts = readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
      .map((entry) => readFileSync(resolve(folder, entry.name), 'utf8').trim());
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${sections.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
