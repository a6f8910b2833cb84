// with-cluster.ts [--nodes=N] COMMAND...: runs tests or benchmarks in the cluster's network, against this checkout's Hookline.
// A cluster that was running stays; one started for this command goes with it.
import { join } from 'node:path';
import { clusterDir } from './cluster/backend.ts';
import { down, isUp, runInCluster, up } from './cluster/cluster.ts';
import { main } from './process.ts';
import { fetchTestInputs } from './test-inputs.ts';
import { findPebble, noPebble } from './tools.ts';

await main(async () => {
  const nodes = /^--nodes=(\d)$/.exec(process.argv[2] ?? '')?.[1];
  const [program, ...args] = process.argv.slice(nodes ? 3 : 2);
  if (!program) throw new Error('usage: with-cluster.ts [--nodes=N] COMMAND...');
  if (!findPebble()) throw new Error(noPebble);
  // Tests start Node hundreds of times, on the same modules.
  if (program === 'vitest') process.env.NODE_COMPILE_CACHE ??= join(clusterDir, 'compile-cache');
  const wasUp = isUp();
  try {
    await up({ nodes: Number(nodes ?? 1) });
    if (program === 'vitest') await fetchTestInputs();
    return await runInCluster([program, ...args]);
  } finally {
    if (!wasUp) await down();
  }
});
