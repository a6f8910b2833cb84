// `npm run test:argocd`. Argo CD is to install Hookline, so the suite gets a new cluster without it.
import { build } from './build/build.ts';
import { down, runInCluster, up } from './cluster/cluster.ts';
import { distDir } from './cluster/environment.ts';
import { lastRelease } from './last-release.ts';
import { main } from './process.ts';
import { installSystemPackages, toolBin } from './tools.ts';

await main(async () => {
  if (!process.env.HOOKLINE_CLUSTER_NAME) throw new Error('this removes its cluster: use `npm run test:argocd`');
  installSystemPackages('git', 'redis-tools');
  toolBin('argocd');
  await lastRelease();
  await down();
  try {
    await up({ bare: true });
    await build(distDir);
    const suite = ['--project', 'long', 'test/long/argocd.test.ts', '--reporter=verbose', '--bail=1'];
    return await runInCluster(['vitest', 'run', ...suite, ...process.argv.slice(2)]);
  } finally {
    await down();
  }
});
