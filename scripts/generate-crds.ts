/** Writes the CRDs from the zod schemas, for kubectl and again for the chart. With --check, fails if any is stale. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { customResourceDefinition } from '../src/api/crd.ts';
import { inspectionDefinition } from '../src/api/inspection.ts';
import { kinds } from '../src/api/kinds.ts';

const root = join(import.meta.dirname, '..');
const check = process.argv.includes('--check');

const definitions = new Map(kinds.map((kind) => [kind.plural, customResourceDefinition(kind)]));
definitions.set(inspectionDefinition.spec.names.plural, inspectionDefinition);

for (const [plural, definition] of definitions) {
  const yaml = stringify(definition, {
    lineWidth: 0,
    version: '1.1',
    aliasDuplicateObjects: false,
  });
  const text = `# Generated from src/api by \`npm run generate\`. Do not edit.\n${yaml}`;
  for (const path of [`crds/${plural}.yaml`, `charts/hookline/files/crds/${plural}.yaml`]) {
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
