import { expect } from 'vitest';
import { verdictOf } from '../../src/api/verdict.ts';
import { actions, applications, secrets } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import type { CharmParts } from '../support/director.ts';
import { type TestModel, test } from '../support/model.ts';
import { Shard } from '../support/operator.ts';

const db: CharmParts = {
  options: { size: { type: 'int' } },
  actions: {
    backup: {
      params: {
        target: { type: 'string', enum: ['s3', 'disk'] },
        level: { type: 'integer', default: 3 },
        password: { type: 'string' },
      },
      required: ['target'],
      additionalProperties: false,
    },
    work: {},
  },
};

const phaseOf = (model: TestModel, name: string, phase: string) =>
  until(async () => {
    const action = await model.get(actions, name);
    expect(action.status?.phase, verdictOf(action).message).toBe(phase);
    return action;
  });

const runsOf = (model: TestModel, name: string) => model.calls.filter(({ hook }) => hook === name);

test.concurrent('an action gets checked parameters, and leaves its log in status and its results in a Secret', async ({
  model,
}) => {
  model.on(
    'db',
    'backup',
    'note params "$(action-get --format json)"; action-log dumping; action-set file.name=dump.sql token=s3cr3t; echo done',
  );
  // It may come before its Application, and before its Secret.
  const paramsFrom = { password: { secretName: 'vault' }, level: { secretName: 'vault', key: 'depth' } };
  await model.apply(model.action('early', { unit: 'db/leader', name: 'backup', params: { target: 's3' }, paramsFrom }));
  await model.reaches(actions, 'early', { kind: 'waiting', message: 'Application db, which does not exist' });
  await model.apply(model.application('db', db, { scale: 2 }));
  await model.reaches(actions, 'early', { kind: 'waiting', message: 'Secret vault' });
  await model.apply(model.readableSecret('vault', { password: 'hunter2', depth: '9' }));

  const early = await phaseOf(model, 'early', 'Succeeded');
  const [call] = runsOf(model, 'backup');
  expect(JSON.parse(call.notes.params)).toEqual({ target: 's3', level: 9, password: 'hunter2' });
  expect(early.status).toMatchObject({ unit: await model.leader('db'), log: [{ message: 'dumping' }] });
  expect(JSON.stringify(early)).not.toMatch(/hunter2|s3cr3t/);
  const resultsSecret = early.status?.resultsSecret ?? '';
  const { 'results.json': json, ...keys } = await model.secretData(resultsSecret);
  expect(keys).toEqual({ 'file.name': 'dump.sql', token: 's3cr3t', stdout: 'done\n', 'return-code': '0' });
  expect(JSON.parse(json).file).toEqual({ name: 'dump.sql' });

  await model.remove(secrets, resultsSecret);
  await until(async () => expect(await model.secretData(resultsSecret)).toMatchObject(keys));
  await expect(model.patch(actions, 'early', { spec: { name: 'work' } })).rejects.toThrow('immutable');

  await model.runAction('db/1', 'backup', { params: { target: 'disk' } });
  expect(JSON.parse((await model.ran('db/1', 'backup')).notes.params)).toEqual({ target: 'disk', level: 3 });

  const refusals = [
    ['bakup', {}, /no action "bakup".*backup/],
    ['backup', {}, /"target" is required/],
    ['backup', { target: 'tape' }, /"target" must be one of/],
    ['backup', { target: 's3', level: 'high' }, /"level" must be integer/],
    ['backup', { target: 's3', levle: 1 }, /no parameter "levle".*level/],
  ] as const;
  for (const [name, params, message] of refusals) {
    expect(await model.runAction('db/0', name, { params })).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(message),
    });
  }
  expect(runsOf(model, 'backup')).toHaveLength(2);
  expect((await model.get(actions, 'early')).status?.log).toEqual(early.status?.log);

  await model.apply(model.action('absent', { unit: 'db/7', name: 'work' }));
  await model.reaches(actions, 'absent', { kind: 'waiting', message: 'unit db/7, which does not exist' });

  // One that expires takes its results along.
  await model.apply(model.action('brief', { unit: 'db/0', name: 'work', ttlSecondsAfterFinished: 0 }));
  await model.gone(actions, 'brief');
  expect(runsOf(model, 'work')).toHaveLength(1);
  await until(async () => {
    const names = (await model.list(secrets)).map(({ metadata }) => metadata.name);
    expect(names.filter((name) => name.startsWith('brief'))).toEqual([]);
  });
});

test.concurrent('an action that fails, times out or is deleted ends alone, and leaves the unit working', async ({
  model,
}) => {
  await model.apply(model.application('db', db));
  await model.ready();
  const work = async (script: string, spec = {}) => {
    const stop = model.on('db', 'work', script);
    return model.runAction('db/0', 'work', spec).finally(stop);
  };
  const state = () => model.exec('db/0', 'state-get --format json');

  expect(await work('state-set lost=1; echo oops >&2; exit 3')).toMatchObject({
    phase: 'Failed',
    message: 'failed on db/0: exit status 3',
    results: { stderr: 'oops\n', 'return-code': '3' },
  });
  expect(await work('state-set kept=1; action-fail "disk full"')).toMatchObject({
    phase: 'Failed',
    message: 'failed on db/0: disk full',
  });
  expect(await work('state-set lost=2; sleep 601', { timeout: '3s' })).toMatchObject({
    phase: 'Failed',
    message: 'failed on db/0: timed out after 3s',
  });
  expect(await state()).toBe('{"kept":"1"}');

  // Deleting cancels the one that runs, and the one that waits behind it never starts.
  const stop = model.on('db', 'work', 'state-set lost=3; action-log begun; sleep 602');
  await model.apply(model.action('long', { unit: 'db/0', name: 'work' }));
  await until(async () => expect((await model.get(actions, 'long')).status?.log).toMatchObject([{ message: 'begun' }]));
  stop();
  model.forget();
  await model.apply(model.action('queued', { unit: 'db/0', name: 'work' }));
  await model.reaches(actions, 'queued', { message: 'waiting for its turn on db/0' });
  await model.remove(actions, 'queued');
  await model.gone(actions, 'queued');
  await model.remove(actions, 'long');
  expect(await state()).toBe('{"kept":"1"}');
  expect((await model.inPod('db/0', ['pgrep', '-a', 'sleep'])).stdout).toBe('');
  expect(runsOf(model, 'work')).toEqual([]);

  // A name can be used again, as by a sync hook.
  await model.gone(actions, 'long');
  await model.apply(model.action('long', { unit: 'db/0', name: 'work' }));
  await phaseOf(model, 'long', 'Succeeded');

  // Actions are how people repair a unit whose hook fails.
  const mend = model.on('db', 'config-changed', 'exit 1');
  await model.change('db', { config: { size: 1 } });
  await model.reaches(applications, 'db', { reason: 'HookFailed' });
  expect((await work('true')).phase).toBe('Succeeded');
  mend();

  // A sync brings a new charm and its new action together.
  await model.change('db', { charm: { files: model.files('db', { ...db, actions: { migrate: {} }, revision: 2 }) } });
  await until(async () => expect((await model.verdict(applications, 'db')).reason).not.toBe('NotObserved'));
  const migrated = await model.runAction('db/0', 'migrate');
  expect(migrated.phase, migrated.message).toBe('Succeeded');
  expect(runsOf(model, 'migrate').map(({ env }) => env.REVISION)).toEqual(['2']);
});

test.concurrent('no restart runs an action twice', async () => {
  await using shard = await Shard.create();
  const operator = shard.start();
  const model = await shard.newModel();
  await model.apply(model.application('db', db));
  await model.ready();

  // The operator is killed under it, and the next one takes its result.
  const first = model.hold('db', 'work');
  await model.apply(model.action('survivor', { unit: 'db/0', name: 'work' }));
  await first.reached;
  await operator.stop();
  first.release('action-set answer=42');
  await model.ran('db/0', 'work');
  shard.start();
  const { status } = await phaseOf(model, 'survivor', 'Succeeded');
  expect(await model.secretData(status?.resultsSecret ?? '')).toMatchObject({ answer: '42' });

  // Its agent is killed under it. It may have done half of its work, so it fails.
  const second = model.hold('db', 'work');
  await model.apply(model.action('victim', { unit: 'db/0', name: 'work' }));
  await second.reached;
  second.release('kill -KILL $PPID');
  expect(verdictOf(await phaseOf(model, 'victim', 'Failed')).message).toContain('its pod or its agent restarted');
  await model.ready();
  expect(runsOf(model, 'work')).toHaveLength(2);
});
