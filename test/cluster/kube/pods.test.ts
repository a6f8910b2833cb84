import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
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

  // More than any buffer on the way holds, so both directions have to wait for their readers.
  const [sent, echoed] = [Array.from({ length: 64 }, () => randomBytes(64 * 1024)), new PassThrough()];
  const received = buffer(echoed);
  expect(await kube.exec(pod, 'main', ['cat'], { stdin: Readable.from(sent), stdout: echoed, stderr })).toBe(0);
  echoed.end();
  expect((await received).equals(Buffer.concat(sent))).toBe(true);

  const [keys, screen, hangUp] = [new PassThrough(), new PassThrough(), new AbortController()];
  const tty = Object.assign(new EventEmitter(), { columns: 100, rows: 30 });
  const shell = kube.exec(pod, 'main', ['sh'], { stdin: keys, stdout: screen, stderr, tty, signal: hangUp.signal });
  const askSize = async () => keys.write('stty size\n') && String(screen.read());
  await eventually(askSize).toContain('30 100');
  Object.assign(tty, { columns: 120 }).emit('resize');
  await eventually(askSize).toContain('30 120');
  hangUp.abort();
  await expect(shell).rejects.toThrow('aborted');
});
