// with-cluster.ts COMMAND...: runs tests or benchmarks in the cluster's network, against this checkout's Hookline.
// A cluster that was running stays; one started for this command goes with it.
import { down, isUp, runInCluster, up } from './cluster/cluster.ts';
import { clusterEnvironment } from './cluster/environment.ts';
import { main } from './process.ts';
import { fetchTestInputs } from './test-inputs.ts';

function warnIfNoPebble(): void {
  if (clusterEnvironment().HOOKLINE_PEBBLE) return;
  const rule = '!'.repeat(100);
  const warning = 'NO PEBBLE: EVERYTHING THAT NEEDS IT IS SKIPPED. Install Go, or put a static pebble on PATH.';
  console.error(`\n${rule}\n${warning}\n${rule}\n`);
}

await main(async () => {
  const [program, ...args] = process.argv.slice(2);
  if (!program) throw new Error('usage: with-cluster.ts COMMAND...');
  const wasUp = isUp();
  try {
    await up();
    if (program === 'vitest') await fetchTestInputs();
    warnIfNoPebble();
    const status = await runInCluster([program, ...args]);
    warnIfNoPebble();
    return status;
  } finally {
    if (!wasUp) await down();
  }
});
