import { afterAll, beforeAll, describe, expect } from 'vitest';
import { labels } from '../../src/api/names.ts';
import { mapValues } from '../../src/api/records.ts';
import { applications, relations, secrets } from '../../src/kube/resources.ts';
import { epochOf, ledgerSecret, readLedger } from '../../src/lifecycle/ledger/format.ts';
import type { ApplicationLedger } from '../../src/lifecycle/ledger/ledger.ts';
import { userSecretUri } from '../../src/lifecycle/secrets/user-secrets.ts';
import { kube, until } from '../support/cluster.ts';
import { sql, TestModel, test, web } from '../support/model.ts';

const state = 'hookline-state';

const secretHooks = (model: TestModel, unit: string) =>
  model
    .callsOf(unit)
    .filter(({ hook }) => hook.startsWith('secret-'))
    .map(({ hook, env }) => [hook, env.JUJU_SECRET_LABEL, env.JUJU_SECRET_REVISION].filter(Boolean).join(' '));

async function refusalOf(model: TestModel, unit: string, script: string): Promise<string> {
  const { code, stdout, stderr } = await model.tryExec(unit, script);
  expect(code, `${script} printed ${stdout}`).not.toBe(0);
  return stderr;
}

async function applicationLedger(model: TestModel) {
  const stored = await kube.list(secrets, { namespace: state, labelSelector: `${labels.model}=${model.name}` });
  const [secret] = stored.filter(({ metadata }) => metadata.name.startsWith('application.'));
  return { secret, app: readLedger(secret) as ApplicationLedger };
}

function makeRotationsDue(model: TestModel): Promise<void> {
  return until(async () => {
    const { secret, app } = await applicationLedger(model);
    const due = { ...app, secrets: mapValues(app.secrets, (one) => ({ ...one, rotatesAt: Date.now() })) };
    await kube.replace(secrets, { ...secret, data: ledgerSecret(due, state, epochOf(secret)).data });
  });
}

test.concurrent('a secret is read by its owners and by those it is granted to, each at its own revision', async ({
  model,
}) => {
  await model.apply(
    model.application('sql', { ...sql, options: web.options }, { scale: 2 }),
    model.application('web', web),
    model.relation('web-db', ['web', 'sql']),
  );
  await model.ready();
  const leader = await model.leader('sql');
  const follower = leader === 'sql/0' ? 'sql/1' : 'sql/0';

  // A hook reads the secret that it has just added, by its URI and by its label.
  const [uri, ...reads] = (
    await model.exec(
      leader,
      'uri=$(secret-add --label root password=one); echo $uri; secret-get $uri password; secret-get --label root --format json',
    )
  ).split('\n');
  expect(reads).toEqual(['one', '{"password":"one"}']);

  expect(await model.exec(follower, 'secret-get --label root')).toBe('password: one');
  expect(await refusalOf(model, follower, 'secret-add password=x')).toContain('not the leader');
  expect(await refusalOf(model, follower, `secret-set ${uri} password=x`)).toContain('permission denied');
  const own = await model.exec(follower, 'secret-add --owner unit token=mine');
  expect(await refusalOf(model, leader, `secret-get ${own}`)).toContain('permission denied');
  await model.exec(follower, `secret-grant ${own} -r $(relation-ids replicas) --unit ${leader}`);
  expect(await model.exec(leader, `secret-get ${own} token`)).toBe('mine');

  // No grant, no read.
  expect(await refusalOf(model, 'web/0', `secret-get ${uri}`)).toContain('permission denied');
  await model.exec(leader, `secret-grant ${uri} -r $(relation-ids db)`);
  expect(await model.exec('web/0', `secret-get ${uri} password --label database`)).toBe('one');
  expect(await refusalOf(model, 'web/0', `secret-set ${uri} password=x`)).toContain('not found');

  // A failed hook changes nothing, and neither does equal content.
  const failing = model.hold(leader, 'config-changed');
  await model.change('sql', { config: { title: 'new' } });
  await failing.reached;
  failing.release(`secret-set ${uri} password=lost; exit 1`);
  await model.exec(leader, `secret-set ${uri} password=one`);
  expect(await model.exec(leader, `secret-info-get ${uri}`)).toContain('revision: 1');

  await model.exec(leader, `secret-set ${uri} password=two`);
  expect((await model.ran('web/0', 'secret-changed')).env.JUJU_SECRET_ID).toBe(`secret:${uri.slice(-20)}`);
  const views = 'for mode in "" --peek "" --refresh ""; do secret-get --label database $mode; done | cut -d" " -f2';
  expect((await model.exec('web/0', views)).split('\n')).toEqual(['one', 'two', 'one', 'two', 'two']);
  await model.ready();
  expect(secretHooks(model, leader), 'the follower still tracks revision 1').toEqual([]);
  await model.exec(follower, `secret-get ${uri} --refresh`);
  await model.ran(leader, 'secret-remove');
  await model.ready();
  expect([leader, follower, 'web/0'].map((unit) => secretHooks(model, unit))).toEqual([
    ['secret-remove root 1'],
    ['secret-changed root'],
    ['secret-changed database'],
  ]);

  await model.exec(leader, `secret-revoke ${uri} --app web`);
  expect(await refusalOf(model, 'web/0', `secret-get ${uri}`)).toContain('permission denied');

  // A grant lasts through relation-broken, and does not come back with a new relation.
  await model.exec(leader, `secret-grant ${uri} -r $(relation-ids db)`);
  model.on('web', 'db-relation-broken', `note password "$(secret-get ${uri} password)"`);
  await model.remove(relations, 'web-db');
  await model.gone(relations, 'web-db');
  expect((await model.ran('web/0', 'db-relation-broken')).notes.password).toBe('two');
  await model.apply(model.relation('web-db', ['web', 'sql']));
  await model.ready();
  expect(await refusalOf(model, 'web/0', `secret-get ${uri}`)).toContain('permission denied');
});

// These run in turn, to share the pod.
describe('with one unit', () => {
  const options = { admin: { type: 'secret' }, port: { type: 'int' }, title: { type: 'string' } };
  const charm = { options, actions: { authorize: { params: { 'secret-id': { type: 'string' } } } } };
  let model: TestModel;

  beforeAll(async () => {
    model = await TestModel.create();
  });
  afterAll(() => model?.destroy());

  test('configFrom waits for a readable Secret, and follows it', async () => {
    const configFrom = { admin: { secretName: 'admin' }, port: { secretName: 'settings', key: 'port' } };
    const admin = model.readableSecret('admin', { password: 'first' });
    await model.apply(
      { ...admin, metadata: { ...admin.metadata, labels: {} } },
      model.application('web', charm, { configFrom }),
    );
    await model.reaches(applications, 'web', { kind: 'waiting', message: /Secret admin.*hookline.dev\/readable=true/ });
    await model.apply(admin, model.readableSecret('settings', { other: 'x' }));
    await model.reaches(applications, 'web', { kind: 'waiting', message: 'Secret settings to have the key "port"' });
    await model.apply(model.readableSecret('settings', { port: '80\n' }));
    await model.ready();
    const read = (flag = '') => model.exec('web/0', `config-get port; secret-get $(config-get admin) password ${flag}`);
    expect(await read()).toBe('80\nfirst');
    expect(await refusalOf(model, 'web/0', 'secret-set $(config-get admin) password=x')).toContain('permission denied');

    model.forget();
    await model.apply(model.readableSecret('admin', { password: 'second' }));
    await model.ran('web/0', 'secret-changed');
    await model.apply(model.readableSecret('settings', { port: '8080' }));
    await model.ran('web/0', 'config-changed');
    expect([await read(), await read('--refresh')]).toEqual(['8080\nfirst', '8080\nsecond']);
    expect(model.hooks('web/0')).toEqual(['secret-changed', 'config-changed']);

    // The last good values stay, and no message repeats a bad one.
    await model.apply(model.readableSecret('settings', { port: 'hunter2' }));
    const { message } = await model.reaches(applications, 'web', { kind: 'stalled', message: /"port".*whole number/ });
    expect(message).not.toContain('hunter2');
    await model.patch(secrets, 'admin', { metadata: { labels: { [labels.readable]: null } } });
    await model.reaches(applications, 'web', { kind: 'waiting', reason: 'SecretNotFound' });
    expect(await read()).toBe('8080\nsecond');

    await model.apply(model.application('web', charm, { configFrom: { port: { secretName: 'settings' } } }));
    await model.reaches(applications, 'web', { kind: 'stalled', message: /"port".*needs a key/ });

    const uri = await model.exec('web/0', 'config-get admin');
    await model.apply(model.application('web', charm));
    await model.ready();
    expect(await refusalOf(model, 'web/0', `secret-get ${uri}`)).toContain('not found');
  });

  test("a Secret's URI reaches options and parameters, and can be read while it is granted", async () => {
    const token = model.readableSecret('token', { token: 'first' });
    const uri = userSecretUri(token.metadata);
    const read = `secret-get ${uri} token`;
    await model.apply(
      { ...token, data: { bytes: '/wA=' } },
      model.application('web', charm, { config: { admin: uri } }),
    );
    await model.ready();
    expect(await refusalOf(model, 'web/0', read)).toContain('permission denied');

    model.on(
      'web',
      'authorize',
      'action-set id=$(action-get secret-id) token=$(secret-get $(action-get secret-id) token)',
    );
    const paramsFrom = { 'secret-id': { secretName: 'token', uri: true } };
    expect((await model.runAction('web/0', 'authorize', { paramsFrom })).results).toMatchObject({
      id: uri,
      token: 'first',
    });
    await until(async () => expect(await refusalOf(model, 'web/0', read)).toContain('permission denied'));

    model.forget();
    await model.change('web', { secrets: ['token'] });
    const params = { 'secret-id': uri };
    await model.ready();
    expect((await model.runAction('web/0', 'authorize', { params })).results.token).toBe('first');
    expect(await model.exec('web/0', 'secret-get $(config-get admin) bytes#base64')).toBe('/wA=');
    expect(model.hooks('web/0')).toEqual(['authorize']);

    await model.remove(secrets, 'token');
    await model.reaches(applications, 'web', { kind: 'waiting', reason: 'SecretNotFound' });
    await model.apply(model.readableSecret('token', { token: 'again' }));
    await model.ran('web/0', 'secret-changed');
    expect(await model.exec('web/0', `${read} --refresh`)).toBe('again');

    // A revocation does not wait for a paused application.
    await model.change('web', { paused: true, secrets: null });
    await until(async () => expect((await applicationLedger(model)).app.secrets[uri.slice(-20)]?.revoked).toBe(true));
    await model.change('web', { paused: null, configFrom: { title: { secretName: 'token' } } });
    await model.ready();
    expect(await model.exec('web/0', `config-get title; ${read}`)).toBe(`${uri}\nagain`);

    await model.change('web', { configFrom: null });
    await model.remove(secrets, 'token');
    await until(async () => expect((await applicationLedger(model)).app.secrets).toEqual({}));
    expect(await refusalOf(model, 'web/0', read)).toContain('not found');
  });

  test('an owner hears of expiry and rotation, but not of what it has removed, and can remove what has vanished', async () => {
    await model.apply(model.application('web', charm));
    await model.ready();
    model.forget();
    const exec = (script: string) => model.exec('web/0', script);

    const expired = model.hold('web', 'secret-expired');
    await exec('secret-add --label lease --expire 1s token=a');
    await expired.reached;
    expired.release('secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION');
    await model.ran('web/0', 'secret-expired');
    expect([secretHooks(model, 'web/0'), await exec('secret-ids')]).toEqual([['secret-expired lease 1'], '']);

    // Each of the two is due secret-changed, and then secret-remove, when the first hook removes both.
    model.forget();
    const uris = await exec('secret-add --label a token=1; secret-add --label b token=1').then((out) =>
      out.split('\n'),
    );
    const forBoth = (command: string) => uris.map((uri) => command.replaceAll('URI', uri)).join('\n');
    await exec(forBoth('secret-get URI'));
    const stopRemoving = model.on('web', 'secret-changed', forBoth('secret-get URI --refresh; secret-remove URI'));
    await exec(forBoth('secret-set URI token=2'));
    await model.ran('web/0', 'secret-changed');
    await model.ready();
    expect(model.hooks('web/0')).toEqual(['secret-changed']);
    stopRemoving();

    // A failed hook about a secret holds nothing up once the secret has gone.
    model.on('web', 'secret-expired', 'exit 1');
    const failing = await exec('secret-add --expire 1s token=b');
    await model.reaches(applications, 'web', { reason: 'HookFailed', message: 'secret-expired' });
    await exec(`secret-remove ${failing}`);
    await model.ready();

    // The shortest policy is hourly, so the test moves the secret's due time instead of waiting.
    model.forget();
    model.on('web', 'secret-rotate', 'secret-set $JUJU_SECRET_ID token=rotated');
    const rotating = await exec('secret-add --label key --rotate hourly token=c');
    const minutesLeft = async () => {
      const [info] = Object.values<{ rotates: string }>(
        JSON.parse(await exec(`secret-info-get ${rotating} --format json`)),
      );
      return (Date.parse(info.rotates) - Date.now()) / 60_000;
    };
    expect(await minutesLeft()).toBeCloseTo(60, -1);
    await makeRotationsDue(model);
    await model.ran('web/0', 'secret-remove');
    expect(secretHooks(model, 'web/0')).toEqual(['secret-rotate key', 'secret-remove key 1']);
    expect(await exec(`secret-get ${rotating} token`)).toBe('rotated');
    expect(await minutesLeft()).toBeCloseTo(60, -1);
    await exec(`secret-remove ${rotating}`);

    const before = await model.state();
    const doomed = await exec('secret-add token=vanishing');
    const stored = (await model.state()).filter((name) => !before.includes(name));
    expect(stored).toHaveLength(1);
    await kube.remove(secrets, { namespace: state, name: stored[0] });
    await until(async () => expect(await refusalOf(model, 'web/0', `secret-get ${doomed}`)).toContain('has vanished'));
    await exec(`secret-remove ${doomed}`);
    expect(await exec('secret-ids')).toBe('');
  });
});
