import { describe, expect, test } from 'vitest';
import { modelUuid } from '../jobs.ts';
import { Hook, inRelationHook, type Setting } from './hook.ts';

const settings = {
  hook: {},
  follower: { snapshot: { leader: false } },
  relation: { env: inRelationHook },
  created: { env: { ...inRelationHook, JUJU_REMOTE_UNIT: '' } },
  storage: { env: { JUJU_STORAGE_ID: 'data/3' } },
  action: { run: { kind: 'action', name: 'backup', params: { to: { bucket: 'b', parts: 3 }, tags: ['x', 1] } } },
  ipv6: { snapshot: { ingressAddress: 'fd00::7', publicAddress: 'blog.example.org' } },
} satisfies Record<string, Setting>;
type Where = keyof typeof settings;

const status = '"message":"serving","status":"active","status-data":{}';

describe('what a tool prints', () => {
  test.each<[Where, string, string]>([
    ['hook', 'config-get title', 'My blog\n'],
    ['hook', 'config-get debug', 'False\n'],
    ['hook', 'config-get ratio', '0.5\n'],
    ['hook', 'config-get empty', ''],
    ['hook', 'config-get unset', ''],
    ['hook', 'config-get constructor --format json', 'null\n'],
    ['hook', 'config-get --format=yaml debug', 'false\n'],
    ['hook', 'config-get --format=yaml nothing', ''],
    ['hook', 'config-get', 'debug: false\nempty: ""\nport: 80\nratio: 0.5\ntitle: My blog\n'],
    [
      'hook',
      'config-get -a --format=json',
      '{"debug":false,"empty":"","port":80,"ratio":0.5,"title":"My blog","unset":null}\n',
    ],
    ['hook', 'relation-ids db', 'db:10\ndb:2\n'],
    ['hook', 'relation-ids nothing --format=json', '[]\n'],
    ['hook', 'relation-ids nothing', ''],
    ['relation', 'relation-ids --format=yaml', '- db:10\n- db:2\n'],
    ['relation', 'relation-list', 'mysql/0\nmysql/1\n'],
    ['hook', 'relation-list --format=json --app -r anything:11', '"old"\n'],
    ['relation', 'relation-get', 'host: db0\nport: "3306"\n'],
    ['relation', 'relation-get host', 'db0\n'],
    ['relation', 'relation-get missing', ''],
    ['relation', 'relation-get - mysql/1', '{}\n'],
    ['relation', 'relation-get --app name', 'blog\n'],
    ['created', 'relation-get name', 'blog\n'],
    ['hook', 'relation-get -r2 --app name mysql/0', 'blog\n'],
    ['hook', 'relation-get --relation=db:2 --app=True - web', '{}\n'],
    ['follower', 'relation-get -r 0 --app seed web', '7\n'],
    ['hook', 'relation-model-get --format=json -r 2', `{"uuid":"${modelUuid}"}\n`],
    ['hook', 'is-leader', 'True\n'],
    ['follower', 'is-leader --format=json', 'false\n'],
    ['follower', 'leader-get -', 'key: k\n'],
    ['hook', 'status-get', 'active\n'],
    ['hook', 'status-get --format=json', '{"status":"active"}\n'],
    ['hook', 'status-get --include-data --format=json --application=false', `{${status}}\n`],
    [
      'hook',
      'status-get --include-data --format=json --application=true',
      `{"application-status":{${status},"units":{"web/0":{${status}}}}}\n`,
    ],
    [
      'hook',
      'goal-state --format=json',
      '{"relations":{},"units":{"web/0":{"since":"2026-05-01 10:00:00Z","status":"active"}}}\n',
    ],
    ['hook', 'state-get kept', 'yes\n'],
    ['hook', 'state-get', 'kept: "yes"\n'],
    ['hook', 'state-get --format=json missing', '""\n'],
    [
      'hook',
      'network-get --format=json -r 2 db',
      '{"bind-addresses":[{"addresses":[{"cidr":"","hostname":"","value":"10.1.0.5"}],"interface-name":"","mac-address":""}],"egress-subnets":["10.96.0.7/32"],"ingress-addresses":["10.96.0.7"]}\n',
    ],
    ['hook', 'network-get juju-info --bind-address', '10.1.0.5\n'],
    ['hook', 'network-get db --primary-address', '10.1.0.5\n'],
    ['hook', 'network-get db --bind-address --ingress-address', 'bind-address: 10.1.0.5\ningress-address: 10.96.0.7\n'],
    ['ipv6', 'network-get db --egress-subnets', 'fd00::7/128\n'],
    ['hook', 'unit-get private-address', '10.1.0.5\n'],
    ['ipv6', 'unit-get public-address', 'blog.example.org\n'],
    ['hook', 'opened-ports --endpoints', '80/tcp (*)\n'],
    ['hook', 'storage-list --format=json data', '["data/3"]\n'],
    ['hook', 'storage-list dat', ''],
    ['hook', 'storage-get -s data/3 location --format=json', '"/srv/data"\n'],
    ['storage', 'storage-get', 'kind: filesystem\nlocation: /srv/data\n'],
    [
      'storage',
      'storage-get --help',
      'Usage: storage-get [options] [kind|location]\n\nOptions:\n-s  (= data/3)\n--format  (= smart)\n-o, --output\n',
    ],
    ['action', 'action-get to.parts', '3\n'],
    ['action', 'action-get tags', '- x\n- 1\n'],
    ['action', 'action-get tags.length', ''],
    ['action', 'action-get --format=json', '{"tags":["x",1],"to":{"bucket":"b","parts":3}}\n'],
    ['hook', 'secret-ids --format=json', 'null\n'],
  ])('%s: %s', async (where, command, stdout) => {
    expect(await new Hook(settings[where]).call(command)).toEqual({ code: 0, stdout });
  });
});

describe('what a tool refuses', () => {
  const id = 'a'.repeat(20);
  test.each<[Where, string, number, string]>([
    ['hook', 'config-get --bogus', 2, 'option provided but not defined: --bogus'],
    ['hook', 'config-get --constructor', 2, 'option provided but not defined: --constructor'],
    ['hook', 'config-get --format', 2, 'option needs an argument: --format'],
    ['hook', 'config-get --format=xml', 2, 'unknown format "xml"'],
    ['hook', 'config-get a b c', 2, 'unrecognized args: ["b" "c"]'],
    ['hook', 'config-get -a title', 2, 'cannot use argument --all together with key "title"'],
    ['hook', 'relation-ids', 2, 'no endpoint name specified'],
    ['hook', 'relation-list', 2, 'no relation id specified'],
    ['hook', 'relation-list -r 7', 2, 'invalid value "7" for option -r: relation not found'],
    ['hook', 'relation-list -r db', 2, 'invalid relation id'],
    ['hook', 'relation-get -r 2', 2, 'no unit or application specified'],
    ['hook', 'relation-get -r 2 - mysql', 2, 'expected unit name, got application name "mysql"'],
    ['hook', 'relation-get -r 2 - mysql/9', 1, 'settings not found'],
    ['hook', 'relation-get -r 2 - web/1', 1, 'permission denied'],
    ['hook', 'relation-get -r 2 --app - constructor', 1, 'permission denied'],
    ['follower', 'relation-get -r 2 --app - web', 1, 'permission denied'],
    ['follower', 'relation-set -r 2 --app a=b', 1, 'cannot write relation settings'],
    ['relation', 'relation-set oops', 2, 'expected "key=value", got "oops"'],
    ['relation', 'relation-set --file /dev/zero', 1, 'not a regular file'],
    ['follower', 'leader-set a=b', 1, 'cannot write leadership settings: cannot write settings: not the leader'],
    ['hook', 'status-set error', 2, 'invalid status "error"'],
    ['follower', 'status-set --application=True active', 1, 'this unit is not the leader'],
    ['follower', 'status-get --application', 1, 'this unit is not the leader'],
    ['hook', 'state-get --strict missing', 1, '"missing" not found'],
    ['hook', 'network-get nothing', 1, 'no network config found for binding "nothing"'],
    ['hook', 'network-get db -r 7', 2, 'relation not found'],
    ['hook', 'unit-get public-address', 1, 'public address not found'],
    ['hook', 'open-port 80-90/tcp', 1, 'port ranges are not supported for k8s applications'],
    ['hook', 'open-port 65536', 2, 'between 1 and 65535'],
    ['hook', 'open-port 80/sctp', 2, 'invalid protocol "sctp"'],
    ['hook', 'open-port 80 --endpoints nothing', 1, 'endpoint "nothing" not found'],
    ['hook', 'storage-get', 2, 'no storage instance specified'],
    ['hook', 'juju-reboot --now', 1, 'not supported on Kubernetes'],
    ['hook', 'storage-get -s data/9', 2, 'not found'],
    ['hook', 'resource-get theme', 1, 'could not download resource'],
    ['hook', 'credential-get', 1, 'permission denied'],
    ['hook', 'juju-log', 2, 'no message specified'],
    ['hook', 'action-get', 1, 'not running an action'],
    ['hook', 'action-set a=b', 1, 'not running an action'],
    ['action', 'action-set Big=1', 2, 'key "Big" must start and end with lowercase alphanumeric'],
    ['action', 'action-set stdout=1', 2, 'cannot set reserved action key "stdout"'],
    ['follower', 'secret-add key=v', 1, 'this unit is not the leader'],
    ['hook', 'secret-add', 2, 'missing secret value or filename'],
    ['hook', 'secret-add ab=v', 2, 'key "ab" not valid'],
    ['hook', 'secret-add key#base64=!', 2, 'not valid'],
    ['hook', 'secret-add key=v --rotate often', 2, 'rotate policy "often" not valid'],
    ['hook', 'secret-add key=v --expire soon', 2, 'expire time or duration "soon" not valid'],
    ['hook', 'secret-add key=v --expire -1h', 2, 'negative expire duration "-1h" not valid'],
    ['hook', 'secret-get secret:short', 2, 'secret URI "secret:short" not valid'],
    ['hook', 'secret-get', 2, 'require either a secret URI or label'],
    ['hook', `secret-get ${id} --peek --refresh`, 2, 'specify one of --peek or --refresh but not both'],
    ['hook', `secret-get ${id} --format=smart`, 2, 'unknown format "smart"'],
    ['hook', `secret-info-get ${id}`, 1, `secret "${id}" not found`],
    [
      'hook',
      `secret-grant ${id} -r 2 --unit maria/0`,
      2,
      'cannot specify unit "maria/0" in relation to application "mysql"',
    ],
    ['hook', `secret-revoke ${id}`, 2, 'missing relation or application or unit'],
  ])('%s: %s', async (where, command, code, text) => {
    const hook = new Hook(settings[where]);
    const output = await hook.call(command);
    expect(output).toEqual({ code, stderr: expect.stringMatching(/^ERROR .*\n$/) });
    expect(output.stderr).toContain(text);
    expect(hook.effects()).toEqual({});
  });
});
