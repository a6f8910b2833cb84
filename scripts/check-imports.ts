import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { importViolations } from './import-rules.ts';
import { checkout } from './tools.ts';

const violations = globSync('src/**/*.{ts,tsx}', { cwd: checkout }).flatMap((file) =>
  importViolations(file, readFileSync(join(checkout, file), 'utf8')),
);
for (const violation of violations) console.error(violation);
process.exitCode = violations.length > 0 ? 1 : 0;
