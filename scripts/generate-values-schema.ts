/** Writes the chart's values.schema.json from its zod schema. With --check, fails if it is stale. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { chartValues } from './chart/values.ts';
import { output } from './process.ts';
import { checkout } from './tools.ts';

const path = 'charts/hookline/values.schema.json';
const file = join(checkout, path);

const schema = {
  $comment: 'Generated from scripts/chart/values.ts by `npm run generate`. Do not edit.',
  ...z.toJSONSchema(chartValues, { target: 'draft-7' }),
};
const formatter = join(checkout, 'node_modules/.bin/biome');
const text = `${output([formatter, 'format', '--stdin-file-path', file], { input: JSON.stringify(schema) })}\n`;

if (!process.argv.includes('--check')) writeFileSync(file, text);
else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
  console.error(`${path} is stale: run \`npm run generate\``);
  process.exitCode = 1;
}
