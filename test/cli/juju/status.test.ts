// `juju status` on ledgers that the operator's planners have made, with objects whose status has not caught up.
import { expect, test } from 'vitest';
import type { Reason } from '../../../src/api/reasons.ts';
import { stalled, waiting } from '../../../src/api/verdict.ts';
import { statusReport } from '../../../src/cli/juju/status/report.ts';
import type { Snapshot } from '../../../src/cli/juju/status/snapshot.ts';
import { charmOf } from '../../charm/fixtures.ts';
import { type Agent, World } from '../../lifecycle/world.ts';
import { application, model, outage, relation, unit, well } from '../../views/objects.ts';

const charm = charmOf({ 'config.yaml': 'options: {title: {type: string}}' });

function activeWeb() {
  const world = new World({ web: charm });
  world.accept('web', { scale: 1 });
  world.reconcile('web');
  const agent = world.agents.get('web/0') as Agent;
  const runHooks = () => {
    for (world.ask(agent); agent.running; world.ask(agent)) world.finish(agent, 'succeeded');
  };
  runHooks();
  const ledger = () => world.context(agent).unit;
  world.write(ledger(), { ...ledger(), status: { state: 'active', message: 'ready', since: 0 } });

  const object = application('web', well, { charm: {} }, { address: '10.0.0.1' });
  const pod = { metadata: { name: 'web-0', uid: agent.pod, labels: { 'controller-revision-hash': 'first' } } };
  /** The application's, the workload's and the agent's status. */
  const shown = (changes: object = {}) => {
    const snapshot = {
      ...{ name: 'm', model: { ...model(), spec: { retryHooks: true } }, applications: [object], pods: [pod] },
      ...{ units: [], relations: [], statefulSets: [], remoteApplications: [], ledgers: world.ledgers, now: world.now },
      ...changes,
    };
    const { web } = statusReport(snapshot as unknown as Snapshot).applications;
    const first = web.units?.['web/0'];
    return [web['application-status'], first?.['workload-status'], first?.['juju-status']]
      .map((one) => one?.current)
      .join(' ');
  };
  return { world, agent, ledger, object, pod, runHooks, shown };
}

const [settled, behind] = ['active active idle', 'maintenance maintenance executing'];

test('a unit is neither active nor idle from when a change is accepted until its hooks have run', () => {
  const { world, runHooks, shown } = activeWeb();
  expect(shown()).toBe(settled);
  world.accept('web', { config: { title: 'new' } });
  expect(shown()).toBe(behind);
  runHooks();
  expect(shown()).toBe(settled);
});

test('nor while an edit of the objects has yet to reach the ledgers', () => {
  const { object, shown } = activeWeb();
  const edited = (metadata: object) => ({
    applications: [{ ...object, metadata: { ...object.metadata, ...metadata } }],
  });
  expect(shown(edited({ generation: 2 }))).toBe(behind);
  expect(shown(edited({ annotations: { 'hookline.dev/roll': 'now' } }))).toBe(behind);
  expect(shown(edited({ deletionTimestamp: '2026-01-01T00:00:00Z' }))).toBe(behind);
  expect(shown({ relations: [relation('web-db', ['web', 'db'], waiting('Planning', ''))] })).toBe(behind);
});

test('a Relation that waits for something else, or is of others, holds nothing up', () => {
  const { shown } = activeWeb();
  expect(shown({ relations: [relation('web-db', ['web', 'db'], waiting('ApplicationNotFound', ''))] })).toBe(settled);
  expect(shown({ relations: [relation('a-b', ['a', 'far/web'], waiting('Planning', ''))] })).toBe(settled);
});

test('a pod that a rollout will replace is behind, and one that the partition holds is not', () => {
  const { shown } = activeWeb();
  const rollout = (partition: number) => ({
    metadata: { name: 'web', generation: 2 },
    spec: { updateStrategy: { rollingUpdate: { partition } } },
    status: { observedGeneration: 2, updateRevision: 'second' },
  });
  expect([0, 1].map((partition) => shown({ statefulSets: [rollout(partition)] }))).toEqual([behind, settled]);
});

test('an application waits for the units that it lacks, and a unit for its pod', () => {
  const { object, shown } = activeWeb();
  expect(shown({ applications: [{ ...object, spec: { ...object.spec, scale: 2 } }] })).toBe('waiting active idle');
  expect(shown({ pods: [] })).toBe('maintenance maintenance allocating');
});

test('what a long hook has said is shown, unless the Unit still shows a hook that has ended', () => {
  const { world, ledger, shown } = activeWeb();
  world.accept('web', { config: { title: 'new' } });
  const running = (state: string, ageMs: number, history = ledger().history) => {
    const job = { hook: 'config-changed', startedAt: new Date(world.now - ageMs).toISOString() };
    return shown({ units: [unit('web-0', well, { history, running: job, workload: { state, message: '' } })] });
  };
  expect(running('blocked', 1000)).toBe('blocked blocked executing');
  expect(running('active', 1000)).toBe(behind);
  expect(running('active', 9000)).toBe('active active executing');
  expect(running('active', 9000, ledger().history.slice(0, -1))).toBe(behind);
});

test('a failed hook is an error through its retries, until a resolution or a new config', () => {
  const { world, agent, shown } = activeWeb();
  world.accept('web', { config: { title: 'bad' } });
  world.ask(agent);
  world.finish(agent, 'failed');
  world.now += 60_000;
  expect(shown()).toBe('error error idle');
  world.accept('web', { config: { title: 'better' } });
  expect(shown()).toBe(behind);
  world.accept('web', { config: { title: 'bad' } });
  world.skipFailedHook(agent);
  expect(shown()).toBe(behind);
});

test("a refused spec is an error, and another application's stall is not", () => {
  const { object, shown } = activeWeb();
  const shownFor = (reason: Reason) =>
    shown({ applications: [application('web', stalled(reason, ''), object.spec, { address: '10.0.0.1' })] });
  expect(shownFor('InvalidConfig')).toBe('error active idle');
  expect(shownFor('DependencyStalled')).toBe(settled);
});

test('with no operator, nothing is called active', () => {
  expect(activeWeb().shown({ outage })).toBe('unknown unknown lost');
});
