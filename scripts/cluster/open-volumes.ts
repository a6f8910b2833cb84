// The built-in provisioner makes volumes that only root can write, and the kubelet applies no fsGroup to them.
// Opening each new one to everybody, as kind's provisioner does, lets charms that are not root use storage.
import { chmod, watch } from 'node:fs';
import { join } from 'node:path';

const [volumes = ''] = process.argv.slice(2);
const opened = new Set<string>();

watch(volumes, (event, name) => {
  // Only once for each, so that a pod may change the mode afterwards.
  if (event !== 'rename' || !name || opened.has(name)) return;
  opened.add(name);
  chmod(join(volumes, name), 0o777, (error) => error && console.error(error.message));
});
