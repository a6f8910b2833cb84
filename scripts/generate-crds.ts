/** Writes the CRDs from the zod schemas, for kubectl and again for the chart. With --check, fails if any is stale. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { customResourceDefinition } from '../src/api/crd.ts';
import { kinds } from '../src/api/kinds.ts';

const root = join(import.meta.dirname, '..');
const check = process.argv.includes('--check');

for (const kind of kinds) {
  const yaml = stringify(customResourceDefinition(kind), {
    lineWidth: 0,
    version: '1.1',
    aliasDuplicateObjects: false,
  });
  const text = `# Generated from src/api by \`npm run generate\`. Do not edit.\n${yaml}`;
  for (const path of [`crds/${kind.plural}.yaml`, `charts/hookline/files/crds/${kind.plural}.yaml`]) {
    const file = join(root, path);
    if (!check) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    } else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
      console.error(`${path} is stale: run \`npm run generate\``);
      process.exitCode = 1;
    }
  }
}
