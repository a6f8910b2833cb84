// Namespaces that tests are done with. Kubernetes makes 70 requests on each pass over a namespace that it deletes, and
// several passes while pods are stopping. So they are only marked, and all are deleted, by then empty, when the run ends.
import { namespaces } from '../../src/kube/resources.ts';
import { kube, kubectl } from './cluster.ts';

const label = 'test.hookline.dev/discarded';

export async function discardNamespace(name: string): Promise<void> {
  await kube.patch(namespaces, { name }, { metadata: { labels: { [label]: 'true' } } });
}

/** Vitest calls this once, as a `globalSetup` file's. */
export async function teardown(): Promise<void> {
  await kubectl('delete', 'namespaces', '--selector', label, '--wait=false');
}
