// What `hookline-juju` decides from its arguments alone.
import { execFileSync } from 'node:child_process';
import { afterEach, expect, test, vi } from 'vitest';
import { scriptFrom } from '../../../src/cli/juju/commands/exec.ts';
import { constraintsIn, constraintValues, podSettings } from '../../../src/cli/juju/constraints.ts';
import { reportFailure } from '../../../src/cli/juju/failure.ts';
import { JujuCommand } from '../../../src/cli/juju/flags.ts';
import { editSettings } from '../../../src/cli/juju/model-settings.ts';
import { modelNamed, parseModel, parseOffer } from '../../../src/cli/juju/names.ts';
import { program } from '../../../src/cli/juju/program.ts';
import { refusalOf } from '../../../src/cli/juju/refusals.ts';
import { folderOf } from '../hookline.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function failure(line: string): Promise<string> {
  vi.stubEnv('KUBECONFIG', '/nonexistent');
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const code = await program.parseAsync(line.split(' '), { from: 'user' }).then(() => 0, reportFailure);
  return `${code} ${stderr.mock.calls.map(([text]) => text).join('')}`;
}

test.each([
  ['stauts', /^2 ERROR "stauts" is not a juju command/],
  ['status --fromat json', /^2 ERROR unknown option '--fromat'/],
  ['bootstrap microk8s --no-switch', /^1 ERROR bootstrap is not supported: .*Helm/],
  ['integrate a b --via 10.0.0.0/8', /^1 ERROR --via is not supported: .*one cluster/],
  ['deploy web --trust=maybe', /^2 ERROR --trust takes true or false/],
  ['status -m other:shop', /^1 ERROR controller other not found.*JUJU_CONTROLLER=other/],
  ['add-model shop localhost', /^1 ERROR cloud localhost not found/],
  ['remove-relation a b --no-wait', /^2 ERROR --no-wait without --force/],
  ['config web a=1 --reset a', /^2 ERROR cannot set and reset key "a"/],
  ['run db backup', /^2 ERROR invalid unit name "db"/],
  ['ssh db/0 -i key', /^1 ERROR -i is not supported/],
  ['add-secret login', /^2 ERROR missing secret value/],
  ['add-secret login Key=x', /^2 ERROR key "Key" not valid/],
  ['update-secret login --info=', /^1 ERROR at least one attribute/],
  ['show-secret login --reveal --revisions', /^2 ERROR specify either --revisions or --reveal/],
  ['secrets --owner web', /^1 ERROR invalid owner "web": write application-NAME/],
  ['remove-secret login --revision 0', /^2 ERROR revisions start at 1/],
  ['destroy-model --no-prompt --destroy-storage ', /^2 ERROR "" is not a valid model name/],
  ['remove-application db --no-prompt --model=', /^2 ERROR "" is not a valid model name/],
  ['scp a b', /^2 ERROR one of the two must be local/],
])('juju %s is refused, with the reason', async (line, said) => {
  expect(await failure(line)).toMatch(said);
});

test('no command is both declared and refused', () => {
  const names = program.commands.flatMap((command) => [command.name(), ...command.aliases()]);
  expect(names.filter(refusalOf)).toEqual([]);
});

test.each([
  ['--trust=true --pty=false -m=shop', { trust: true, pty: false, model: 'shop' }, []],
  ['--trust=false', {}, []],
  ['--model --trust=false', { model: '--trust=false' }, []],
  ['db/0 tool --pty=false', {}, ['db/0', 'tool', '--pty=false']],
])("switches take a value, but not among a remote command's words: %s", (line, options, words) => {
  const root = new JujuCommand().enablePositionalOptions();
  const ssh = root
    .command('ssh [words...]')
    .option('--trust')
    .option('--pty')
    .option('--no-pty')
    .option('-m, --model <m>');
  ssh.passThroughOptions();
  root.parse(['ssh', ...line.split(' ')], { from: 'user' });
  expect([ssh.opts(), ssh.args]).toEqual([options, words]);
});

test("a model and an offer may be named in full, with the controller's chosen name", () => {
  vi.stubEnv('JUJU_CONTROLLER', 'ci');
  expect(['shop', 'admin/shop', 'ci:shop', 'ci:admin/shop'].map(parseModel)).toEqual(Array(4).fill('shop'));
  expect(parseOffer('ci:admin/shop.sql:db')).toEqual({ model: 'shop', name: 'sql', endpoint: 'db' });
  expect(parseOffer('web:db')).toBeUndefined();
  expect(() => parseModel('bob/shop')).toThrow('user bob not found');
  expect(() => parseModel('Shop')).toThrow('not a valid model name');
});

test('only a model that is not named at all is the current one', () => {
  expect([modelNamed('a', 'b'), modelNamed(undefined, 'b'), modelNamed(undefined, '')]).toEqual(['a', 'b', undefined]);
  expect(() => modelNamed('', 'b')).toThrow('not a valid model name');
});

test.each(['--channel edge', '--revision 0'])('a local bundle takes no %s', async (flag) => {
  const at = folderOf({ 'bundle.yaml': 'applications: {web: {charm: web}}' });
  expect(await failure(`deploy ${at('bundle.yaml')} ${flag}`)).toMatch(/^2 ERROR .* for a local bundle/);
});

test("exec keeps each of several words whole, and leaves the shell's operators working", () => {
  const script = scriptFrom(['printf', '%s,', 'a  b', '$HOME', 'say "hi"', 'c\\d', '|', 'tr', 'a', 'A']);
  expect(execFileSync('bash', ['-c', script], { encoding: 'utf8' })).toBe('A  b,$HOME,sAy "hi",c\\d,');
});

test('model-config edits the spec, stores what the command itself uses, and warns of unknown keys', () => {
  const values = { 'update-status-hook-interval': null, 'automatically-retry-hooks': 'False', 'test-mode': 'true' };
  expect(editSettings({ ...values, 'logging-config': null, colour: 'red' })).toEqual({
    spec: { updateStatusInterval: '5m', retryHooks: false },
    annotations: { 'model-config.hookline.dev/logging-config': null, 'model-config.hookline.dev/colour': 'red' },
    unknown: ['colour'],
  });
});

test.each([
  ['secret-backend', 'vault', 'always auto'],
  ['apt-mirror', 'http://mirror', 'for machines'],
  ['uuid', '1', 'cannot be changed'],
  ['update-status-hook-interval', '10', 'with a unit'],
  ['logging-config', 'unit=LOUD', 'MODULE=LEVEL'],
])('model-config refuses %s=%s', (key, value, reason) => {
  expect(() => editSettings({ [key]: value })).toThrow(reason);
});

test("constraints become a pod's settings, or are refused", () => {
  const constraints = constraintsIn(['arch=arm64 mem=2G', 'cpu-power=']);
  expect(podSettings(constraints, ['disk=fast'])).toEqual({
    nodeSelector: { 'kubernetes.io/arch': 'arm64', disk: 'fast' },
    containers: { charm: { resources: { requests: { memory: '2Gi' } } } },
  });
  expect(constraintValues(constraints)).toMatchObject({ arch: 'arm64', mem: 2048 });
  expect(() => podSettings({ 'virt-type': 'kvm' })).toThrow('constraint not supported: virt-type=kvm');
  expect(() => podSettings({}, ['lxd:0'])).toThrow('placement not supported');
});

const required = (rule: unknown) => ({ requiredDuringSchedulingIgnoredDuringExecution: rule });

test('tags and zones become affinity', () => {
  const tags = [
    ...['disk=ssd|nvme', '^spot=true', 'node.^pool=gpu'],
    ...['pod.topology-key=topology.kubernetes.io/zone', '^pod.tier=test'],
    ...['anti-pod.app.kubernetes.io/name=db', 'anti-pod.topology-key=kubernetes.io/hostname'],
  ];
  const constraints = constraintsIn([`tags=${tags.join(',')} zones=1,2`]);
  const onNode = [
    { key: 'disk', operator: 'In', values: ['ssd', 'nvme'] },
    { key: 'spot', operator: 'NotIn', values: ['true'] },
    { key: 'pool', operator: 'NotIn', values: ['gpu'] },
    { key: 'topology.kubernetes.io/zone', operator: 'In', values: ['1', '2'] },
  ];
  const term = (topologyKey: string, match: object) => [{ topologyKey, labelSelector: { matchExpressions: [match] } }];
  expect(podSettings(constraints)?.affinity).toEqual({
    nodeAffinity: required({ nodeSelectorTerms: [{ matchExpressions: onNode }] }),
    podAffinity: required(term('topology.kubernetes.io/zone', { key: 'tier', operator: 'NotIn', values: ['test'] })),
    podAntiAffinity: required(
      term('kubernetes.io/hostname', { key: 'app.kubernetes.io/name', operator: 'In', values: ['db'] }),
    ),
  });
  expect(constraintValues(constraints)).toEqual({ tags, zones: ['1', '2'] });
});

test.each([
  ['fast', 'LABEL=VALUE'],
  ['disk=ssd,', 'LABEL=VALUE'],
  ['^=ssd', 'LABEL=VALUE'],
  ['anti-pod.app=db', 'give one anti-pod.topology-key'],
  ['pod.app=db,anti-pod.topology-key=zone', 'give one pod.topology-key'],
  ['pod.app=db,pod.topology-key=', 'give one pod.topology-key'],
  ['pod.app=db,pod.topology-key=zone|rack', 'give one pod.topology-key'],
])('tags=%s is refused', (tags, reason) => {
  expect(() => podSettings({ tags })).toThrow(reason);
});
