import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** The licence of every npm package that one of these bundled files comes from. */
export function thirdPartyLicenses(root: string, bundledFiles: string[]): string {
  const packages = new Set(bundledFiles.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = [...packages].sort().map((folder) => {
    const read = (file: string) => readFileSync(resolve(root, folder, file), 'utf8').trim();
    const { name, version, license = 'see below' } = JSON.parse(read('package.json'));
    const texts = readdirSync(resolve(root, folder), { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
      .map((entry) => read(entry.name));
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${sections.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
