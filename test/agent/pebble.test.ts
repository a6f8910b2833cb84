import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findPebble, noPebble } from '../../scripts/tools.ts';
import { workloadProbePath } from '../../src/protocol/layout.ts';
import type { WorkloadEvent } from '../../src/protocol/requests.ts';
import { buildAgentOnce, TestPod } from './test-pod.ts';

const binary = process.env.HOOKLINE_PEBBLE || findPebble() || expect.fail(noPebble);

function startPebble(pod: TestPod) {
  const home = join(pod.dir, 'containers/web');
  const env = { PATH: process.env.PATH, PEBBLE: home, PEBBLE_SOCKET: join(home, 'pebble.socket') };
  const daemon = spawn(binary, ['run', '--hold', '--create-dirs'], { env, stdio: 'ignore' });
  const closed = once(daemon, 'close');
  const stop = async (signal: NodeJS.Signals = 'SIGKILL') => {
    daemon.kill(signal);
    await closed;
  };
  onTestFinished(() => stop());
  return { stop, run: (...args: string[]) => promisify(execFile)(binary, args, { env }) };
}

/** Runs the hook for the next event that the agent offers. */
async function handleNext(pod: TestPod, script = ''): Promise<WorkloadEvent> {
  const event = (await pod.operator.heldPoll((poll) => poll.workloadEvent)).workloadEvent as WorkloadEvent;
  await pod.run(script, { run: { kind: 'hook', name: `web-${event.kind}`, workloadEvent: event.id } });
  return event;
}

describe('with a real Pebble', () => {
  buildAgentOnce();
  const ready = { kind: 'pebble-ready', container: 'web' };

  test('each start of the container, and of the agent, is announced once', async () => {
    const pod = await TestPod.start({ containers: ['web', 'absent'] });
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      const pebble = startPebble(pod);
      expect(await handleNext(pod)).toMatchObject(ready);
      expect((await pod.operator.heldPoll()).workloadEvent).toBeUndefined();
      await pebble.stop(signal);
    }
    startPebble(pod);
    expect(await handleNext(pod)).toMatchObject(ready);
    await pod.kill();
    await pod.boot();
    expect(await handleNext(pod)).toMatchObject(ready);
  });

  test('notices and checks arrive in order, and a failed hook holds up none of them', async () => {
    const pod = await TestPod.start({ containers: ['web'] });
    const pebble = startPebble(pod);
    await handleNext(pod);
    await pebble.run('notify', 'example.com/one');
    await pebble.run('notify', 'example.com/two');
    expect(await handleNext(pod, 'exit 1')).toMatchObject({
      kind: 'pebble-custom-notice',
      noticeKey: 'example.com/one',
    });
    expect(await handleNext(pod)).toMatchObject({ noticeKey: 'example.com/two' });

    const [layer, health] = [join(pod.dir, 'layer.yaml'), join(pod.dir, 'healthy')];
    const up = {
      override: 'replace',
      period: '200ms',
      timeout: '190ms',
      threshold: 1,
      exec: { command: `test -e ${health}` },
    };
    writeFileSync(layer, JSON.stringify({ checks: { up } }));
    await pebble.run('add', 'checks', layer);
    expect(await handleNext(pod)).toMatchObject({ kind: 'pebble-check-failed', check: 'up' });
    pod.signal('healthy');
    expect(await handleNext(pod)).toMatchObject({ kind: 'pebble-check-recovered', check: 'up' });
    rmSync(health);
    expect(await handleNext(pod)).toMatchObject({ kind: 'pebble-check-failed', check: 'up' });
  });

  test('a workload has started once pebble-ready has run for this Pebble, whichever agent is asked', async () => {
    const pod = await TestPod.start({ containers: ['web'] });
    const probe = () => pod.probe(workloadProbePath('web'));
    const pebble = startPebble(pod);
    await handleNext(pod);
    expect(await probe()).toBe(200);
    await pod.kill();
    await pod.boot();
    expect(await probe()).toBe(200);

    await pebble.stop();
    const overRestart = probe();
    startPebble(pod);
    expect(await overRestart).toBe(503);
    const held = probe();
    await handleNext(pod);
    expect(await held).toBe(200);
  });

  test('after a pebble-ready that has failed, a workload has started only if a service runs', async () => {
    const pod = await TestPod.start({ containers: ['web'] });
    const pebble = startPebble(pod);
    await handleNext(pod, 'exit 1');
    const layer = join(pod.dir, 'layer.yaml');
    const web = { override: 'replace', command: `sh -c 'while [ -d ${pod.dir} ]; do sleep 0.1; done'` };
    writeFileSync(layer, JSON.stringify({ services: { web } }));
    await pebble.run('add', 'web', layer);
    expect(await pod.probe(workloadProbePath('web'))).toBe(503);
    await pebble.run('start', 'web');
    expect(await pod.probe(workloadProbePath('web'))).toBe(200);
  });

  test('a pebble-ready whose commit is refused is offered again', async () => {
    const pod = await TestPod.start({ containers: ['web'] });
    startPebble(pod);
    const event = await handleNext(pod);
    await pod.operator.reply({ refused: 'no longer the leader' });
    expect(await handleNext(pod)).toEqual(event);
  });
});
