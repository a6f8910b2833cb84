// build.ts [--cli-only] [FOLDER]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from './build/build.ts';
import { main } from './process.ts';
import { checkout } from './tools.ts';

await main(async () => {
  const { values, positionals } = parseArgs({ options: { 'cli-only': { type: 'boolean' } }, allowPositionals: true });
  await build(positionals[0] ?? join(checkout, 'dist'), { cliOnly: values['cli-only'] });
  return 0;
});
