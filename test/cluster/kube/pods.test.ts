import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { pods, serviceAccounts } from '../../../src/kube/resources.ts';
import { eventually, test } from './fixtures.ts';

test("reads a pod's logs and runs commands in it", async ({ other: kube, namespace }) => {
  const pod = { namespace, name: 'a' };
  const command = ['sh', '-c', 'echo one; echo two; exec sleep 600'];
  await eventually(() => kube.get(serviceAccounts, { namespace, name: 'default' })).toBeDefined();
  await kube.create(pods, {
    metadata: pod,
    spec: { terminationGracePeriodSeconds: 1, containers: [{ name: 'main', image: 'localhost/busybox:1', command }] },
  });
  await eventually(async () => (await kube.get(pods, pod))?.status?.phase).toBe('Running');
  await eventually(async () => text(await kube.logs(pod, { container: 'main', tailLines: 1 }))).toBe('two\n');
  await expect(kube.logs(pod, { container: 'absent' })).rejects.toThrow('container absent is not valid');

  const stop = new AbortController();
  const following = text(await kube.logs(pod, { container: 'main', follow: true, signal: stop.signal }));
  stop.abort();
  await expect(following).rejects.toThrow('aborted');

  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const script = ['sh', '-c', 'cat; echo "$0" >&2; exit 3', 'a&b=$(c)'];
  expect(await kube.exec(pod, 'main', script, { stdin: Readable.from(['in']), stdout, stderr })).toBe(3);
  expect(await kube.exec(pod, 'main', ['echo', ' and out'], { stdout, stderr })).toBe(0);
  await expect(kube.exec(pod, 'main', ['absent'], { stdout, stderr })).rejects.toThrow('cannot run a command in pod a');
  await expect(kube.exec({ namespace, name: 'b' }, 'main', ['true'], { stdout, stderr })).rejects.toThrow('404');
  expect([await text(stdout.end()), await text(stderr.end())]).toEqual(['in and out\n', 'a&b=$(c)\n']);
});
