import { expect, test, vi } from 'vitest';
import type { Services } from '../../../src/agent/tools/context.ts';
import type { OwnedSecret } from '../../../src/protocol/job.ts';
import { limits } from '../../../src/protocol/limits.ts';
import { modelUuid } from '../jobs.ts';
import { Hook } from './hook.ts';

const id = 'a'.repeat(20);
const foreign = 'f'.repeat(20);
const stored: OwnedSecret = { id, owner: 'application', revision: 2, label: 'admin', grants: [] };

function hookWith(secret = stored, leader = true) {
  const readSecret = vi.fn<Services['readSecret']>(async (read) =>
    read.label === 'unknown'
      ? { error: 'consumer label "unknown" not found' }
      : { id: read.id ?? id, content: { key: btoa('old') } },
  );
  return { hook: new Hook({ snapshot: { secrets: [secret], leader }, services: { readSecret } }), readSecret };
}

test('a new secret is readable at once, and all its changes fold into one', async () => {
  const { hook, readSecret } = hookWith();
  const uri = (await hook.out('secret-add --label new --owner unit --expire 2030-01-01T00:00:00.000500 key=1')).trim();
  expect(uri).toMatch(new RegExp(`^secret://${modelUuid}/[0-9a-v]{20}$`));
  const added = uri.slice(-20);
  await hook.out(`secret-set --owner application --description d ${uri} other#base64=${btoa('2')}`);

  expect(await hook.out('secret-get --label new')).toBe('other: "2"\n');
  expect(await hook.json(`secret-get secret:${added} other#base64`)).toBe(btoa('2'));
  expect(await hook.json('secret-ids')).toEqual([id, added].sort());
  expect(await hook.json(`secret-info-get ${added}`)).toEqual({
    [added]: { revision: 1, label: 'new', owner: 'unit', description: 'd', expiry: '2030-01-01T00:00:00Z' },
  });
  expect(hook.effects()?.secrets).toEqual([
    {
      op: 'add',
      id: added,
      owner: 'unit',
      label: 'new',
      description: 'd',
      expiresAt: Date.UTC(2030, 0),
      content: { other: btoa('2') },
    },
  ]);
  expect(readSecret).not.toHaveBeenCalled();
});

test('a secret added and removed in one hook leaves nothing', async () => {
  const { hook } = hookWith();
  const uri = (await hook.out('secret-add key=1')).trim();
  for (const command of ['secret-grant -r 2', 'secret-remove --revision 1', 'secret-remove'])
    await hook.out(`${command} ${uri}`);
  expect(hook.effects()).toEqual({});
});

test('pending content shows only with --peek or --refresh, and --refresh tracks it', async () => {
  const { hook } = hookWith();
  await hook.out(`secret-set ${id} key=new`);
  expect(await hook.json(`secret-get ${id}`)).toEqual({ key: 'old' });
  expect(await hook.json('secret-get --label admin --peek')).toEqual({ key: 'new' });
  expect(hook.effects()?.secrets).toEqual([{ op: 'set', id, content: { key: btoa('new') } }]);
  expect(await hook.json(`secret-get ${id} --refresh`)).toEqual({ key: 'new' });
  expect(hook.effects()?.secrets).toEqual([{ op: 'set', id, content: { key: btoa('new') }, track: true }]);
});

test.each([
  [[`secret-get ${id} --label root`, 'secret-get --label root'], [{ op: 'set', id, label: 'root' }]],
  [[`secret-get ${id} --label root`, `secret-get ${id} --label admin`], undefined],
  [[`secret-set ${id} --label root`, `secret-get ${id} --label admin`], [{ op: 'set', id, label: 'root' }]],
])("the manager relabels by reading, but does not undo secret-set's label: %j", async (commands, changes) => {
  const { hook, readSecret } = hookWith();
  for (const command of commands) await hook.out(command);
  expect(hook.effects()?.secrets).toEqual(changes);
  expect(readSecret).toHaveBeenLastCalledWith({ id, mode: 'tracked' });
});

test("a follower reads its application's secret, but does not manage it", async () => {
  const { hook, readSecret } = hookWith(stored, false);
  await hook.out(`secret-get ${id} --label mine`);
  expect(readSecret).toHaveBeenCalledWith({ id, mode: 'tracked' });
  expect(hook.effects()).toEqual({});
  expect(await hook.json('secret-ids')).toBeNull();
  await expect(hook.out('secret-info-get --label admin')).rejects.toThrow('not found');
  await hook.out(`secret-remove ${id}`);
  expect(hook.effects()?.secrets).toEqual([{ op: 'remove', id }]);
});

test("a consumer's label and the operator's refusal pass through", async () => {
  const { hook, readSecret } = hookWith();
  await hook.out(`secret-get ${foreign} --label theirs --refresh`);
  expect(readSecret).toHaveBeenCalledWith({ id: foreign, label: 'theirs', mode: 'refresh' });
  expect(await hook.call('secret-get --label unknown')).toEqual({
    code: 1,
    stderr: 'ERROR consumer label "unknown" not found\n',
  });
});

test('metadata that is already so changes nothing', async () => {
  const { hook } = hookWith();
  await hook.out(`secret-set ${id} --label admin`);
  expect(hook.effects()).toEqual({});
});

test('a label is taken until its secret is removed', async () => {
  const { hook } = hookWith();
  await expect(hook.out('secret-add --label admin key=1')).rejects.toThrow('already exists');
  await hook.out(`secret-remove ${id}`);
  await hook.out('secret-add --label admin key=1');
  expect(hook.effects()?.secrets?.map((change) => change.op)).toEqual(['remove', 'add']);
});

test('grants that exist are not repeated, and a unit grant blocks a wider one until it is revoked', async () => {
  const grants = [{ relation: 2, application: 'mysql', unit: 'mysql/0', scope: 'relation-web.db#mysql.db' }];
  const { hook } = hookWith({ ...stored, grants });
  expect(await hook.json(`secret-info-get ${id}`)).toMatchObject({
    [id]: { access: [{ target: 'unit-mysql-0', scope: 'relation-web.db#mysql.db', role: 'view' }] },
  });
  await hook.out(`secret-grant ${id} -r 2 --unit mysql/0`);
  await expect(hook.out(`secret-grant ${id} -r 2`)).rejects.toThrow('unit level grants need to be revoked');
  await hook.out(`secret-revoke --relation 2 --unit mysql/0 ${id}`);
  await hook.out(`secret-grant ${id} -r 2`);
  await hook.out(`secret-grant ${id} -r 2 --unit mysql/1`);
  expect(hook.effects()?.secrets).toEqual([
    { op: 'revoke', id, relation: 2, unit: 'mysql/0' },
    { op: 'grant', id, relation: 2 },
  ]);
});

test('an expiry may be a duration', async () => {
  const { hook } = hookWith();
  const before = Date.now();
  await hook.out(`secret-set ${id} --expire 1h30m`);
  const from = (hook.context.secrets.write(id)?.expiresAt ?? 0) - 90 * 60_000;
  expect(from >= before && from <= Date.now()).toBe(true);
});

test("one hook's new revisions are limited together", async () => {
  const { hook } = hookWith();
  const largest = `secret-add key=${'v'.repeat(limits.secret * 0.75)}`;
  for (let count = 0; count < 4; count++) await hook.out(largest);
  await expect(hook.out(largest)).rejects.toThrow(`over the limit of ${limits.secretsPerHook}`);
});
