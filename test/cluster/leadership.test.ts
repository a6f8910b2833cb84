import { expect } from 'vitest';
import { applications, pods, statefulSets } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { type TestModel, test, web } from '../support/model.ts';
import { probeWith } from '../support/probe.ts';

async function twoUnits(model: TestModel) {
  await model.apply(model.application('web', web, { scale: 2 }));
  await model.ready();
  const leader = await model.leader('web');
  model.forget();
  return { leader, follower: leader === 'web/0' ? 'web/1' : 'web/0' };
}

const agentPid = 'pid=$(pgrep -P 1 -f agent.cjs)';

test.concurrent('a leader that is scaled away hands over before its teardown', async ({ model }) => {
  // Both pods start together, and web/0 is kept from its first poll until web/1 leads.
  await model.apply(model.application('web', web, { scale: 0 }));
  await model.ready();
  await model.patch(statefulSets, 'web', { spec: { ordinals: { start: 1 } } });
  await model.change('web', { scale: 2 });
  await model.ran('web/1', 'leader-elected');
  await model.patch(statefulSets, 'web', { spec: { ordinals: null } });
  await model.ready();

  model.on(
    'web/1',
    /departed|stop/,
    'note leads "$(is-leader)"; leader-set late=yes 2>refusal || note refusal "$(<refusal)"',
  );
  await model.change('web', { scale: 1 });
  await model.ready();
  expect(model.hooks('web/0')).toContain('leader-elected');
  expect(await model.leader('web')).toBe('web/0');
  expect(model.callsOf('web/1', 'stop')[0].notes).toEqual({
    leads: 'False',
    refusal: expect.stringContaining('not the leader'),
  });
  expect(await model.exec('web/0', 'is-leader; leader-get late')).toBe('True');
});

test.concurrent('when the leader’s pod is killed and does not return, another unit is elected', async ({ model }) => {
  const { leader, follower } = await twoUnits(model);
  await model.exec(leader, 'relation-set -r 0 --app password=kept; leader-set setting=kept');
  model.on(follower, 'leader-elected', 'note found "$(relation-get -r 0 --app password web) $(leader-get setting)"');
  await model.forbidNewPods();
  await model.remove(pods, leader.replace('/', '-'), { gracePeriodSeconds: 0 });

  expect((await model.ran(follower, 'leader-elected')).notes.found).toBe('kept kept');
  await until(async () => expect((await model.get(applications, 'web')).status?.leader).toBe(follower));
});

test.concurrent('a leader that is cut off in a slow hook keeps its promise, and then loses its writes', async ({
  model,
}) => {
  const { leader, follower } = await twoUnits(model);
  const promised = Promise.withResolvers<number>();
  const remove = model.on(leader, 'config-changed', () => {
    remove();
    // Before `is-leader` is asked, so that the time until the election is not understated by a slow machine.
    promised.resolve(Date.now());
    return `note leads "$(is-leader)"; relation-set -r 0 --app stale=yes; ${agentPid}; kill -STOP $pid; until [ -e /tmp/thaw ]; do sleep 0.2; done; kill -CONT $pid`;
  });
  let electedAt = 0;
  model.on(follower, 'leader-elected', () => {
    electedAt = Date.now();
    return 'relation-set -r 0 --app fresh=yes';
  });
  await model.change('web', { config: { title: 'Slow' } });

  await model.ran(follower, 'leader-elected');
  expect(model.callsOf(leader, 'config-changed')[0].notes.leads).toBe('True');
  expect(electedAt - (await promised.promise)).toBeGreaterThan(30_000);

  await model.inPod(leader, ['touch', '/tmp/thaw']);
  await until(async () => expect(await model.logs(leader)).toContain('not the leader'));
  await model.ready();
  expect(await model.exec(leader, 'is-leader; relation-get -r 0 --app - web')).toBe('False\nfresh: "yes"');
  expect(await model.exec(follower, 'is-leader')).toBe('True');
});

test.concurrent('an idle follower’s poll is kept open with spaces, and still gets the next job', async ({ model }) => {
  const { follower } = await twoUnits(model);
  await model.inPod(follower, ['bash', '-c', `${agentPid}; kill -STOP $pid`]);
  const asAgent = `
poll = {'boot': 'the-probe', 'ready': True, 'execWaiting': False}
while True:
    response = send(connect(), '/v1/next', body=poll).getresponse()
    first = response.read(1)
    if first == b' ': break
    job = json.loads(first + response.read())['next']
    poll.pop('result', None)
    if job != 'idle': poll['result'] = {'ticket': job['ticket'], 'startedAt': 0, 'durationMs': 0, 'outcome': 'succeeded', 'effects': {}}
open('/tmp/held', 'w')
print(json.dumps(json.loads(response.read())['next']['env']['JUJU_HOOK_NAME']))`;
  const next = probeWith<string>(model, follower, asAgent);
  await until(async () => expect((await model.inPod(follower, ['test', '-e', '/tmp/held'])).code).toBe(0));
  await model.change('web', { config: { title: 'New' } });
  expect(await next).toBe('config-changed');
  await model.inPod(follower, ['bash', '-c', `${agentPid}; kill -CONT $pid`]);
});
