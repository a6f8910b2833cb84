// `npm run bench`: fetches what the benchmarks need, then runs them in the cluster's network, which has no route out.
import { join } from 'node:path';
import { main, runToEnd } from '../scripts/process.ts';
import { opsLibrary, opsVersions } from '../scripts/test-inputs.ts';
import { checkout } from '../scripts/tools.ts';
import { installKopf } from './kopf.ts';
import { pythonLibraries } from './python-libraries.ts';
import { parseArguments } from './suites.ts';

await main(async () => {
  if (parseArguments().suites.includes('applications')) installKopf();
  if (parseArguments().suites.includes('python')) await pythonLibraries();
  if (parseArguments().suites.includes('watch')) await opsLibrary(opsVersions[0]);
  const run = [process.execPath, join(checkout, 'bench/run.ts'), ...process.argv.slice(2)];
  return runToEnd([process.execPath, join(checkout, 'scripts/with-cluster.ts'), ...run]);
});
