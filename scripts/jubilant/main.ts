// main.ts [PYTEST ARGUMENTS]: runs test/jubilant in the cluster's network, with a stand-in for Charmhub.
import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';
import { startCharmhub } from '../../test/support/charmhub.ts';
import { runningCluster } from '../cluster/cluster.ts';
import { scratchDir } from '../image/layer.ts';
import { main, runToEnd } from '../process.ts';
import { pinnedImage, suite, testCharms, testPackages } from './inputs.ts';

await main(async () => {
  const [packages, charms, image] = await Promise.all([testPackages(), testCharms(), pinnedImage()]);
  runningCluster().ctr(['images', 'tag', '--force', image.tagged, image.pinned]);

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
    return await runToEnd(['python3', '-m', 'pytest', ...process.argv.slice(2)], { cwd: suite, env });
  } finally {
    await charmhub.close();
  }
});
