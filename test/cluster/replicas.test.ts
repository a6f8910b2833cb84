import { pino } from 'pino';
import { expect, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { leases, pods } from '../../src/kube/resources.ts';
import type { UnitLedger } from '../../src/lifecycle/ledger/ledger.ts';
import { newUnit } from '../../src/lifecycle/scaling/roster.ts';
import { LedgerStore } from '../../src/operator/state/ledger-store.ts';
import { kube, kubectl, until } from '../support/cluster.ts';
import { scrape } from '../support/metrics.ts';
import { type TestModel, web } from '../support/model.ts';
import { freePort, Shard } from '../support/operator.ts';
import { hasServed, passesProbe, Replicas } from '../support/replicas.ts';

/** Starts a hook that adds its title to the unit's state, and holds it until the returned function is called. */
async function startHook(model: TestModel, title: string): Promise<() => void> {
  const { reached, release } = model.hold('web/0', 'config-changed');
  await model.change('web', { config: { title } });
  await reached;
  return () => release(`state-set titles="$(state-get titles)${title};"`);
}

test.concurrent('the chart’s replicas are all Ready, one is active, and a drain may take one at a time', async () => {
  const namespace = 'hookline-system';
  await until(async () => {
    const replicas = await kube.list(pods, { namespace, labelSelector: 'app.kubernetes.io/name=hookline' });
    const metrics = await Promise.all(replicas.map(({ status }) => scrape(8080, status?.podIP)));
    expect(metrics.map((one) => one.hookline_active).sort()).toEqual([0, 1]);
    const budget = JSON.parse(await kubectl('get', 'poddisruptionbudget/hookline', '-n', namespace, '-o=json'));
    expect(budget.status).toMatchObject({ currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1 });
  });
});

test.concurrent('a standby passes agents on, and takes over in mid-hook after a SIGTERM and after a kill', async () => {
  await using replicas = await Replicas.create({ leaseSeconds: 10 });
  const first = await replicas.add();
  await first.process.serving;
  const second = await replicas.add();
  replicas.route = () => second;
  const model = await replicas.shard.newModel();
  await model.apply(model.application('web', web));
  await model.ready();
  expect(hasServed(second)).toBe(false);
  const uids = await model.podUids();
  model.forget();

  let finish = await startHook(model, 'stopped');
  expect(await first.process.stop('SIGTERM')).toBe(0);
  expect(first.process.log.map(({ msg }) => msg)).toContain('lease released');
  finish();
  await model.ready();

  const third = await replicas.add();
  replicas.route = () => third;
  finish = await startHook(model, 'killed');
  await second.process.stop('SIGKILL');
  finish();
  await model.ready();

  expect(await model.exec('web/0', 'state-get titles; is-leader')).toBe('stopped;killed;\nTrue');
  expect(model.hooks('web/0')).toEqual(['config-changed', 'config-changed']);
  expect(await model.podUids()).toEqual(uids);
  const lease = await kube.get(leases, { namespace: replicas.shard.stateNamespace, name: 'hookline' });
  expect(lease?.spec?.leaseTransitions).toBe(2);
});

test.concurrent('a standby is not Ready at once while the active replica is silent, but a rollout can replace that one', async () => {
  await using replicas = await Replicas.create({ leaseSeconds: 30 });
  const active = await replicas.add();
  active.process.child.kill('SIGSTOP');
  const proxy = await replicas.shard.newProxy();
  const standby = replicas.start({ agentPort: await freePort(), healthPort: await freePort() }, proxy.kubeconfig);

  // It fills no cache meanwhile, which would slow an active replica that is filling its own.
  await until(() => expect(proxy.openWatches({ resource: 'leases' })).toBe(1));
  expect(proxy.count({ verb: 'watch', resource: 'pods' })).toBe(0);
  expect(await passesProbe(standby)).toBe(false);
  await until(async () => expect(await passesProbe(standby)).toBe(true));
  await until(() => expect(proxy.openWatches({ resource: 'pods' })).toBe(1));
  expect(hasServed(standby)).toBe(false);
});

test.concurrent('a replica that cannot list a kind leaves the Lease to one that can, which frees it before it lingers', async () => {
  await using replicas = await Replicas.create();
  const proxy = await replicas.shard.newProxy();
  const allow = proxy.answer(404, { resource: 'actions' });
  const lacking = replicas.start({ agentPort: await freePort(), healthPort: await freePort() }, proxy.kubeconfig);
  await until(() => expect(proxy.count({ resource: 'actions' })).toBeGreaterThan(2));
  const able = replicas.shard.start({ settings: { agentPort: await freePort(), lingerSeconds: 10 } });
  await able.serving;
  expect(await passesProbe(lacking)).toBe(false);

  allow();
  await until(async () => expect(await passesProbe(lacking)).toBe(true));
  void able.stop('SIGTERM');
  await lacking.process.serving;
  expect(able.isRunning).toBe(true);
});

test.concurrent('an operator that wakes after a takeover with a result in hand writes nothing, and exits', async () => {
  await using replicas = await Replicas.create({ leaseSeconds: 10 });
  const proxy = await replicas.shard.newProxy();
  const frozen = await replicas.add({ kubeconfig: proxy.kubeconfig });
  await frozen.process.serving;
  const model = await replicas.shard.newModel();
  await model.apply(model.application('web', web));
  await model.ready();
  model.forget();

  // The commit is put off again and again, so the freeze finds it decided and not yet written.
  const finish = await startHook(model, 'frozen');
  const commit = { verb: 'update', resource: 'secrets' } as const;
  const admit = proxy.answer(429, commit, { retryAfterSeconds: 1 });
  finish();
  await until(() => expect(proxy.count({ ...commit, code: 429 })).toBeGreaterThan(0));
  frozen.process.child.kill('SIGSTOP');

  const successor = await replicas.add();
  replicas.route = () => successor;
  await model.ready();
  (await startHook(model, 'later'))();
  await model.ready();

  admit();
  const writes = proxy.writes.length;
  frozen.process.child.kill('SIGCONT');
  expect(await frozen.process.exited).toBe(1);
  expect(frozen.process.log.map(({ msg }) => msg)).toContain('lease lost');
  expect(proxy.writes.slice(writes)).toEqual([]);
  expect(await model.exec('web/0', 'state-get titles')).toBe('frozen;later;');
  expect(model.hooks('web/0')).toEqual(['config-changed', 'config-changed']);
});

test.concurrent('a write from an operator that still takes itself for the active one fails on a fenced ledger', async () => {
  await using shard = await Shard.create();
  const proxy = await shard.newProxy();
  let active = 'old';
  const clients = await Promise.all([proxy, shard].map(({ kubeconfig }) => connect({ kubeconfig, userAgent: 'test' })));
  const [old, successor] = ['old', 'new'].map(
    (epoch, index) =>
      new LedgerStore(clients[index], pino({ enabled: false }), {
        namespace: shard.stateNamespace,
        epoch,
        confirmLease: async () => expect(epoch, 'the lease is not ours').toBe(active),
      }),
  );
  const key = 'fenced.web.0';
  const ledgerIn = (store: LedgerStore) => store.ledgers.unit(key, 0) as UnitLedger;
  const advance = (store: LedgerStore) =>
    store.transaction(key, (tx) => tx.write(ledgerIn(store), { ...ledgerIn(store), seq: 1 }));
  try {
    await old.start();
    const unit = newUnit({ model: 'fenced', name: 'web', instance: '0' }, 0, undefined, 0);
    await old.transaction(key, (tx) => tx.write(undefined, unit));
    proxy.hideEvents();
    active = 'new';
    await successor.start();
    await successor.transaction(key, (tx) => tx.fence(ledgerIn(successor)));

    await expect(advance(old)).rejects.toMatchObject({ code: 409 });
    // The conflict has shown it the current version, and with it the other's epoch.
    await expect(advance(old)).rejects.toThrow('the lease is not ours');
    await advance(successor);
  } finally {
    for (const client of clients) client.close();
  }
});
