// `npm run test:backup`. One cluster is backed up and removed, and a second is restored. A folder is all that passes between
// them: the bucket's data, the private key and the disks.
import { join } from 'node:path';
import { scratchDir } from './image/layer.ts';
import { main, runToEnd } from './process.ts';
import { checkout, toolBin } from './tools.ts';

await main(async () => {
  for (const tool of ['age', 'seaweedfs'] as const) toolBin(tool);
  using folder = scratchDir();
  for (const half of ['old', 'new']) {
    const env = { ...process.env, HOOKLINE_CLUSTER_NAME: `backup-${half}`, HOOKLINE_BACKUP_FOLDER: folder.path };
    const cluster = (...args: string[]) =>
      runToEnd([process.execPath, join(checkout, 'scripts/cluster/main.ts'), ...args], { env });
    const suite = ['--project', 'long', `test/long/backup/${half}-cluster.test.ts`, '--reporter=verbose', '--bail=1'];
    const status =
      (await cluster('down')) || (await cluster('up')) || (await cluster('run', 'vitest', 'run', ...suite));
    await cluster('down');
    if (status !== 0) return status;
  }
  return 0;
});
