// main.ts [PYTEST ARGUMENTS]: runs test/jubilant in the cluster's network, with a stand-in for Charmhub.
import type { SpawnOptions } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { startCharmhub } from '../../test/support/charmhub.ts';
import { runningCluster } from '../cluster/cluster.ts';
import { scratchDir } from '../image/layer.ts';
import { type Command, main, runToEnd } from '../process.ts';
import { pinnedImage, suite, testCharms, testPackages } from './inputs.ts';

/** These have models of their own, so each runs beside the rest, which share one. */
const apart = ['test_charm_refresh.py', 'test_lifecycle.py'];

/** Prints the whole report at the end, so that those of several runs do not mix. */
async function reported(command: Command, options: SpawnOptions): Promise<number> {
  using dir = scratchDir();
  await using log = await open(join(dir.path, 'log'), 'w');
  const status = await runToEnd(command, { ...options, stdio: ['ignore', log.fd, log.fd] });
  process.stdout.write(readFileSync(join(dir.path, 'log')));
  return status;
}

await main(async () => {
  const [packages, charms, image] = await Promise.all([testPackages(), testCharms(), pinnedImage()]);
  for (const ctr of runningCluster().ctrs()) ctr(['images', 'tag', '--force', image.tagged, image.pinned]);

  const charmhub = await startCharmhub({ host: process.env.HOOKLINE_NODE_IP });
  const page = (revision: number) => ({ page: { revision, file: Buffer.from(`published page ${revision}`) } });
  charmhub.publish({ name: 'web', revision: 11, archive: readFileSync(charms.web), resources: page(1) });
  const edge = { channel: 'latest/edge', archive: readFileSync(charms['web-2']), resources: page(2) };
  charmhub.publish({ name: 'web', revision: 12, ...edge });
  const bundle = 'bundle: kubernetes\napplications: {site: {charm: web, scale: 0, options: {title: bundled}}}\n';
  const archive = Buffer.from(zipSync({ 'bundle.yaml': Buffer.from(bundle) }));
  charmhub.publish({ name: 'web-bundle', revision: 1, type: 'bundle', architecture: 'all', archive });

  using data = scratchDir();
  const env = {
    ...process.env,
    CHARMHUB_URL: charmhub.url,
    JUJU_DATA: data.path,
    PYTHONPATH: packages,
    PYTHONDONTWRITEBYTECODE: '1',
    TEST_CHARMS: JSON.stringify(charms),
    TEST_IMAGE: image.pinned,
  };
  try {
    const pytest = (args: string[]): Command => ['python3', '-m', 'pytest', ...args];
    if (process.argv.length > 2) return await runToEnd(pytest(process.argv.slice(2)), { cwd: suite, env });
    const parts = [...apart.map((file) => [file]), apart.map((file) => `--ignore=${file}`)];
    return Math.max(...(await Promise.all(parts.map((args) => reported(pytest(args), { cwd: suite, env })))));
  } finally {
    await charmhub.close();
  }
});
