// Hooks that are killed or hang, and agents that cannot do their work.
import { expect } from 'vitest';
import { applications, units } from '../../src/kube/resources.ts';
import { printed, refusal } from '../cli/hookline.ts';
import { kubectl, until } from '../support/cluster.ts';
import { scrape } from '../support/metrics.ts';
import { test, web } from '../support/model.ts';
import { freePort, Shard } from '../support/operator.ts';

test.concurrent('a hook that is killed, alone or with its container, has failed and waits its turn', async ({
  newModel,
}) => {
  const model = await newModel({ retryHooks: false });
  const deaths = ['kill -KILL $$', 'kill -KILL $PPID $$'];
  model.on('web', 'config-changed', () => deaths.shift());
  await model.apply(model.application('web', web));
  const retry = () => kubectl('annotate', 'cunit/web-0', 'hookline.dev/resolve=retry', '-n', model.name);

  for (const cause of ['killed by SIGKILL', 'its container died']) {
    const message = `hook failed: "config-changed" (${cause})`;
    await model.reaches(applications, 'web', { kind: 'stalled', reason: 'HookFailed', message });
    await until(async () => expect((await model.unit('web/0'))?.history?.at(-1)).toMatchObject({ cause }));
    await retry();
  }
  await model.ready();
  expect(model.hooks('web/0').slice(3)).toEqual(['config-changed', 'config-changed', 'config-changed', 'start']);
});

test.concurrent('a hook that hangs is shown with its duration, and is ended without losing the pod', async ({
  newModel,
}) => {
  const model = await newModel({ retryHooks: false });
  const [hookline, refused] = [printed, refusal].map(
    (run) => (line: string) => run(...line.split(' '), '-n', model.name),
  );
  model.on('web', 'config-changed', 'status-set maintenance migrating; state-set half=done; sleep 1000');
  await model.apply(model.application('web', web));
  const running = /running config-changed for \d+[sm]/;
  await model.reaches(applications, 'web', { kind: 'waiting', reason: 'HookRunning', message: running });
  await model.reaches(units, 'web-0', { message: /hookline interrupt web\/0.*maintenance: migrating/ });
  const pods = await model.podUids();
  expect(await hookline('status')).toMatch(running);
  expect(await hookline('why web')).toMatch(running);
  expect(await hookline('history web/0')).toMatch(/config-changed +[\d.]+[sm] +running\n$/);
  expect(await refused('resolve web/0')).toContain('hookline interrupt');

  expect(await hookline('interrupt web/0')).toContain('config-changed was ended on web/0, and has failed');
  await model.reaches(units, 'web-0', { kind: 'stalled', message: '"config-changed" (interrupted by hand)' });
  expect(await refused('interrupt web/0')).toContain('nothing to interrupt');

  await kubectl('annotate', 'cunit/web-0', 'hookline.dev/resolve=retry', '-n', model.name);
  await until(async () => expect((await model.unit('web/0'))?.running?.hook).toBe('config-changed'));
  model.on('web', 'start', 'status-set active');
  await hookline('interrupt web/0 --skip');
  await model.ready();
  expect(model.hooks('web/0').slice(3)).toEqual(['config-changed', 'config-changed', 'start']);
  expect(await model.exec('web/0', 'state-get half; pgrep -c sleep || true')).toMatch(/^\s*0$/);
  expect(await model.podUids()).toEqual(pods);
});

test.concurrent('a hung update-status and a silent agent are named and counted, by the next operator too', async () => {
  const healthPort = await freePort();
  await using shard = await Shard.create({ healthPort, agentLostSeconds: 10 });
  const operator = shard.start();
  const model = await shard.newModel({ updateStatusInterval: '1s' });
  await model.apply(model.application('hung', web), model.application('mute', web));
  await model.ready();
  const signalAgent = (signal: string) =>
    model.inPod('mute/0', ['bash', '-c', `kill -${signal} $(pgrep -P 1 -f '[a]gent.cjs')`]);
  await signalAgent('STOP');
  model.hold('hung', 'update-status').release('status-set blocked "disk full"; sleep 1000');

  await model.reaches(applications, 'hung', { message: /blocked: disk full; running update-status for \d+[sm]/ });
  await model.reaches(applications, 'mute', { reason: 'AgentLost', message: 'has not called the operator since' });
  // The metrics, and the interrupt below, go by the Units' status, which may be written after the Applications'.
  await model.reaches(units, 'mute-0', { reason: 'AgentLost' });
  await until(async () => expect((await model.unit('hung/0'))?.running?.hook).toBe('update-status'));
  const metrics = await scrape(healthPort);
  expect(metrics['hookline_longest_running_seconds{kind="hook"}']).toBeGreaterThan(10);
  expect(metrics['hookline_units{workload="unknown",agent="lost"}']).toBe(1);
  const { conditions } = (await model.unit('mute/0')) ?? {};
  await operator.stop();
  await kubectl('annotate', 'cunit/hung-0', 'hookline.dev/interrupt=skip', '-n', model.name);
  await shard.start().serving;
  await until(async () =>
    expect((await model.unit('hung/0'))?.history?.slice(-2)).toMatchObject([
      { outcome: 'failed' },
      { outcome: 'skipped' },
    ]),
  );
  expect((await model.unit('mute/0'))?.conditions).toEqual(conditions);

  await signalAgent('CONT');
  await model.reaches(applications, 'mute', { kind: 'ready' });
});

test.concurrent('an old pod keeps an option that the new charm has renamed, and a failing command its changes', async ({
  model,
}) => {
  const named = (option: string, config: object) =>
    model.application('web', { options: { [option]: { type: 'int', default: 1 } } }, { scale: 2, config });
  await model.apply(named('old', { old: 123 }));
  await model.ready();
  model.forget();
  const upgrade = model.hold('web/1', 'upgrade-charm');
  await model.apply(named('new', { new: 5 }));
  await upgrade.reached;
  expect(await model.exec('web/0', 'config-get old')).toBe('123');
  expect(model.callsOf('web/0', 'config-changed')).toEqual([]);
  expect((await model.tryExec('web/0', 'state-set kept=yes; exit 1')).code).toBe(1);
  upgrade.release();
  await model.ready();
  expect(await model.exec('web/0', 'config-get new; state-get kept')).toBe('5\nyes');
});
