// `npm run bench`: fetches what the benchmarks need, then runs them in the cluster's network, which has no route out.
import { join } from 'node:path';
import { main, runToEnd } from '../scripts/process.ts';
import { checkout } from '../scripts/tools.ts';
import { installKopf } from './kopf.ts';
import { parseArguments } from './suites.ts';

await main(async () => {
  if (parseArguments().suites.includes('applications')) installKopf();
  const run = [process.execPath, join(checkout, 'bench/run.ts'), ...process.argv.slice(2)];
  return runToEnd([process.execPath, join(checkout, 'scripts/with-cluster.ts'), ...run]);
});
