// One operator and two models. `web` has no trust and is related to `sql`; `admin`, in the other model, has Namespace trust.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { sha256 } from '../../src/api/digest.ts';
import { apiVersion } from '../../src/api/names.ts';
import { applications, secrets } from '../../src/kube/resources.ts';
import type { Job } from '../../src/protocol/job.ts';
import { credentialsDir } from '../../src/protocol/layout.ts';
import { counts, limits } from '../../src/protocol/limits.ts';
import { kube, kubectl, nodeIp, succeed, until } from '../support/cluster.ts';
import { scrape } from '../support/metrics.ts';
import { sql, type TestModel, web } from '../support/model.ts';
import { freePort, type OperatorProcess, Shard } from '../support/operator.ts';
import { type Answer, accountDir, probe, probeWith, type Request } from '../support/probe.ts';

const MiB = 1024 ** 2;
/** Every private value in this file holds this. */
const canary = 'canary7f3a';
const privateBag = JSON.stringify({ password: canary.repeat(300) });

let shard: Shard;
let operator: OperatorProcess;
let healthPort: number;
let model: TestModel;
let other: TestModel;
let leader: string;
let follower: string;
let secretId: string;
let relation: number;

beforeAll(async () => {
  healthPort = await freePort();
  // On a busy machine a pod could never take the usual share, as the operator itself would not get that much.
  shard = await Shard.create({ logLevel: 'trace', healthPort, podShareMs: 20 });
  // Unoptimised, on a busy machine, one of the largest requests takes longer than a renewal of the Lease may.
  operator = shard.start({ optimising: true });
  model = await shard.newModel();
  other = await shard.newModel({ allowTrust: 'Namespace' });
  const database = {
    ...sql,
    options: { token: { type: 'string' } },
    actions: { reveal: { params: { key: { type: 'string' } } } },
  };
  await model.apply(
    model.readableSecret('token', { token: canary }),
    model.application('web', web, { scale: 2 }),
    model.application('sql', database, { configFrom: { token: { secretName: 'token', key: 'token' } } }),
    model.relation('web-db', ['web', 'sql']),
  );
  await other.apply(other.application('admin', web, { trust: 'Namespace' }));
  await Promise.all([model.ready(), other.ready()]);
  leader = await model.leader('web');
  follower = leader === 'web/0' ? 'web/1' : 'web/0';
  const made = await model.exec(
    'sql/0',
    `relation-set -r $(relation-ids replicas) --app password=${canary.repeat(300)}; leader-set key=${canary}
     state-set key=${canary}; secret-add password=${canary}; relation-ids db`,
  );
  const [uri, id] = made.split('\n');
  [secretId, relation] = [uri.slice(-20), Number(id.split(':')[1])];
  await model.ready();
});

afterAll(() => shard?.destroy());

const poll = (more: object = {}): Request => ({
  path: '/v1/next',
  body: { boot: 'the-charm', ready: true, execWaiting: true, ...more },
});

const finish = ({ ticket }: Job, effects: object): Request =>
  poll({ result: { ticket, startedAt: 0, durationMs: 0, outcome: 'succeeded', effects } });

const codesOf = (answers: Record<string, Answer>) =>
  Object.fromEntries(Object.entries(answers).map(([name, { code }]) => [name, code]));

/** The charm takes its agent's place: it keeps the agent busy, and asks the operator for a job itself. */
async function asAgent<T>(tenant: TestModel, unit: string, use: (job: Job) => Promise<T>): Promise<T> {
  const agent = (signal: string) => tenant.inPod(unit, ['pkill', signal, '-P', '1', '-f', 'agent.cjs']);
  expect((await agent('-STOP')).code).toBe(0);
  try {
    return await use(JSON.parse((await probe(tenant, unit, { job: poll() })).job.text).next);
  } finally {
    await agent('-CONT');
  }
}

describe('a charm without trust', () => {
  test('is given nothing of a relation that it is not in, nor a secret without a grant', async () => {
    const digest = sha256(privateBag);
    const value = { path: `/v1/values/${digest}` };
    expect((await probe(model, 'sql/0', { value })).value).toEqual({ code: 200, text: privateBag });

    await asAgent(model, follower, async (job) => {
      expect(JSON.stringify(job)).not.toMatch(new RegExp(`${canary}|${digest}|${secretId}`));
      const secret = { path: '/v1/secret', body: { ticket: job.ticket, id: secretId, mode: 'peek' } };
      const answers = await probe(model, follower, { value, secret });
      expect(answers.value.code).toBe(404);
      expect(JSON.parse(answers.secret.text)).toEqual({ error: 'permission denied' });
    });
  });

  test('cannot write as the leader that it is not, nor with the leader’s own ticket', async () => {
    const applicationWrite = { relations: [{ id: relation, unit: [['forged', 'x']], application: [['forged', 'x']] }] };
    const leaderSet = (ticket: string) => ({ path: '/v1/leader-set', body: { ticket, changes: [['forged', 'x']] } });
    const leaders = await asAgent(model, leader, async (job) => job);
    await asAgent(model, follower, async (job) => {
      const [body, signature] = job.ticket.split('.');
      const claims = JSON.parse(Buffer.from(body, 'base64url').toString());
      const promoted = Buffer.from(JSON.stringify({ ...claims, seen: { ...claims.seen, term: 1 } })).toString(
        'base64url',
      );
      const answers = await probe(model, follower, {
        own: leaderSet(job.ticket),
        stolen: leaderSet(leaders.ticket),
        edited: leaderSet(`${promoted}.${signature}`),
        stolenCommit: finish(leaders, applicationWrite),
        ownCommit: finish(job, applicationWrite),
      });
      for (const name of ['own', 'stolen', 'edited', 'ownCommit'] as const)
        expect(answers[name].text, name).toContain('not the leader');
    });
    await model.change('web', { config: { title: 'Afterwards' } });
    await model.ready();
    const read = `for who in web/0 web/1 "--app web"; do relation-get -r ${relation} forged $who; done`;
    expect(await model.exec('sql/0', read)).toBe('');
    expect(await model.exec(leader, 'leader-get forged')).toBe('');
  });

  test('is let in only with its own pod’s token for Hookline, and that token opens nothing else', async () => {
    const own = (await model.inPod(follower, ['cat', `${credentialsDir}/token`])).stdout;
    const [head, claims, signature] = own.split('.');
    const uids = await model.podUids();
    const asDatabase = Buffer.from(claims, 'base64url')
      .toString()
      .replace(follower.replace('/', '-'), 'sql-0')
      .replace(uids[follower.replace('/', '-')] ?? '', uids['sql-0'] ?? '');
    const unbound = await kubectl('create', 'token', 'web', '--audience=hookline.dev', '-n', model.name);
    const charm = (token?: Request['token']) => ({ path: '/v1/charm', token });
    const api = (path: string, more: Partial<Request> = {}): Request => ({ to: 'kubernetes', path, ...more });
    const here = `/api/v1/namespaces/${model.name}`;
    const answers = await probe(model, follower, {
      own: charm(),
      none: charm({ text: '' }),
      otherAudience: charm({ file: `${accountDir}/token` }),
      unbound: charm({ text: unbound.trim() }),
      edited: charm({ text: `${head}.${Buffer.from(asDatabase).toString('base64url')}.${signature}` }),
      agentTokenAtApi: api(`${here}/pods/web-0`, { token: { file: `${credentialsDir}/token` } }),
      ownPod: api(`${here}/pods/web-0`),
      otherPod: api(`${here}/pods/sql-0`),
      exec: api(`${here}/pods/${leader.replace('/', '-')}/exec?command=id&stdout=true`, { body: {} }),
      secrets: api(`${here}/secrets`),
      ledgers: api(`/api/v1/namespaces/${shard.stateNamespace}/secrets`),
      applications: api(`/apis/${apiVersion}/namespaces/${model.name}/applications`),
    });
    expect(codesOf(answers)).toEqual({
      ...{ own: 200, none: 401, otherAudience: 401, unbound: 401, edited: 401, agentTokenAtApi: 401 },
      ...{ ownPod: 200, otherPod: 403, exec: 403, secrets: 403, ledgers: 403, applications: 403 },
    });
  });
});

test('a charm with Namespace trust cannot touch a ledger, raise its own rights, or reach into another model', async () => {
  const api = (path: string, body?: object, method?: string): Request => ({ to: 'kubernetes', path, body, method });
  const [home, ours] = [`/api/v1/namespaces/${other.name}`, `/apis/${apiVersion}/namespaces/${other.name}`];
  const ledger = `/api/v1/namespaces/${shard.stateNamespace}/secrets/model.${other.name}`;
  const offer = other.relation('steal', ['admin', `${model.name}/sql`]);
  const { created, ...refused } = await probe(other, 'admin/0', {
    created: api(`${home}/serviceaccounts`, { metadata: { name: 'accomplice' } }),
    readLedger: api(ledger),
    writeLedger: api(ledger, { data: { epoch: '' } }, 'PATCH'),
    deleteLedger: api(ledger, undefined, 'DELETE'),
    otherSecrets: api(`/api/v1/namespaces/${model.name}/secrets`),
    otherApplication: api(`/apis/${apiVersion}/namespaces/${model.name}/applications/sql`),
    volumes: api('/api/v1/persistentvolumes'),
    ownModel: api(`/apis/${apiVersion}/models/${other.name}`, { spec: { allowTrust: 'Cluster' } }, 'PATCH'),
    ownApplication: api(`${ours}/applications/admin`, { spec: { scale: 5 } }, 'PATCH'),
    ownStatus: api(`${ours}/units/admin-0/status`, { status: { leader: false } }, 'PATCH'),
    relation: api(`${ours}/relations`, offer),
    ownNamespace: api(home, { metadata: { labels: { 'hookline.dev/confined': null } } }, 'PATCH'),
    deleteNamespace: api(`${home}?dryRun=All`, undefined, 'DELETE'),
  });
  expect(created.code).toBe(201);
  expect(codesOf(refused)).toEqual(Object.fromEntries(Object.keys(refused).map((name) => [name, 403])));

  const rbac = 'rbac.authorization.k8s.io';
  const { bound, token } = await probe(other, 'admin/0', {
    bound: api(`/apis/${rbac}/v1/namespaces/${other.name}/rolebindings`, {
      metadata: { name: 'accomplice' },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'accomplice', namespace: other.name }],
    }),
    token: api(`${home}/serviceaccounts/accomplice/token`, { spec: {} }),
  });
  expect(bound.code).toBe(201);
  const accomplice = { ...api(`${ours}/relations`, offer), token: { text: JSON.parse(token.text).status.token } };
  await until(async () => {
    expect((await probe(other, 'admin/0', { accomplice })).accomplice.text).toContain(
      'a charm with Namespace trust runs here',
    );
  });

  await asAgent(other, 'admin/0', async ({ ticket }) => {
    const { value, secret } = await probe(other, 'admin/0', {
      value: { path: `/v1/values/${sha256(privateBag)}` },
      secret: { path: '/v1/secret', body: { ticket, id: secretId, mode: 'peek' } },
    });
    expect(value.code).toBe(404);
    expect(JSON.parse(secret.text).error).toContain('not found');
  });
});

test('nor can it make a pod that reaches the node, unless an administrator has set Pod Security to allow that', async () => {
  const pod = (spec: object, container: object = {}, list = 'containers'): Request => {
    const plain = { name: 'plain', image: 'localhost/busybox:1' };
    const containers = { containers: [plain], [list]: [{ ...plain, name: 'main', ...container }] };
    const body = { metadata: { name: 'trial' }, spec: { ...containers, ...spec } };
    return { to: 'kubernetes', path: `/api/v1/namespaces/${other.name}/pods?dryRun=All`, body };
  };
  const secured = (securityContext: object, list?: string) => pod({}, { securityContext }, list);
  const ephemeralContainers = [{ name: 'late', image: 'localhost/busybox:1', securityContext: { privileged: true } }];
  const hostPath = pod({ volumes: [{ name: 'root', hostPath: { path: '/' } }] });
  const { plain, ...refused } = await probe(other, 'admin/0', {
    plain: secured({ privileged: false, capabilities: { add: ['NET_BIND_SERVICE'] } }),
    hostPath,
    hostPID: pod({ hostPID: true }),
    hostIPC: pod({ hostIPC: true }),
    hostNetwork: pod({ hostNetwork: true }),
    hostPort: pod({}, { ports: [{ containerPort: 80, hostPort: 8080 }] }),
    privileged: secured({ privileged: true }),
    privilegedInit: secured({ privileged: true }, 'initContainers'),
    capability: secured({ capabilities: { add: ['SYS_ADMIN'] } }),
    ephemeral: {
      to: 'kubernetes',
      method: 'PATCH',
      path: `/api/v1/namespaces/${other.name}/pods/admin-0/ephemeralcontainers?dryRun=All`,
      body: { spec: { ephemeralContainers } },
    },
  });
  expect(plain.code).toBe(201);
  for (const [name, { text }] of Object.entries(refused)) expect(text, name).toContain('no pod may reach its node');

  await kubectl('label', 'namespace', other.name, 'pod-security.kubernetes.io/enforce=privileged');
  await until(async () => expect((await probe(other, 'admin/0', { hostPath })).hostPath.code).toBe(201));
});

describe('limits', () => {
  const random = (key: string, bytes: number) =>
    `{ printf '${key}: x'; base64 -w0 /dev/urandom | head -c ${bytes - 1}; }`;

  test('16 MiB in a databag reaches the other side, and a write past a limit fails at the tool', async () => {
    await other.change('admin', { scale: 2 });
    await other.ready();
    const read = 'relation-get -r 0 large admin/0 | sha256sum';
    const sum = await other.exec('admin/0', `${random('large', 16 * MiB)} | relation-set -r 0 --file -; ${read}`);
    expect(await other.exec('admin/1', read)).toBe(sum);
    const refusals = await other.tryExec(
      'admin/0',
      `${random('more', 5 * MiB)} | relation-set -r 0 --file -; ${random('k', limits.stateValue + 1)} | state-set --file -
       head -c ${limits.secret} /dev/zero >/tmp/big; secret-add 'value#file=/tmp/big'; relation-set -r 0 large=`,
    );
    expect(refusals.stderr.trimEnd().split('\n')).toEqual(
      [limits.databags, limits.stateValue, limits.secret].map((limit) =>
        expect.stringContaining(`over the limit of ${limit}`),
      ),
    );
    const stored = async () => (await other.state(shard.stateNamespace)).filter((name) => name.startsWith('value.'));
    await until(async () => expect((await stored()).length, 'only the charm is left').toBe(1));
  });

  test('requests past a limit are refused with the reason, and leave the operator’s memory flat', async () => {
    const memory = async () => (await scrape(healthPort, nodeIp, shard.name)).process_resident_memory_bytes;
    const before = await memory();
    const answers = await probeWith<Answer[]>(
      model,
      'sql/0',
      `
large, many = b' ' * ${limits.request + 1}, b'[' + b'[],' * ${4 * counts.changedKeys} + b'[]]'
print(json.dumps([answer(send(connect(), '/v1/next', body=body)) for body in [large, many] * 6]))`,
    );
    expect(answers).toEqual(
      Array.from({ length: 6 }).flatMap(() => [
        { code: 413, text: expect.stringContaining(`over the limit of ${limits.request} bytes`) },
        { code: 413, text: expect.stringContaining(`over the limit of ${counts.changedKeys} changed keys`) },
      ]),
    );
    // Of some 300 MiB. What was thrown away lingers until it is collected.
    expect((await memory()) - before).toBeLessThan(80 * MiB);
  });

  test('too many requests, at once or in a second, are refused with the reason', async () => {
    const [atOnce, rate] = await probeWith<string[]>(
      other,
      'admin/1',
      `
import re
def refusal(text, ask):
    while not (found := re.search('[^"]*' + text, ask())): pass
    return found[0]

unfinished = [send(connect(), '/v1/next', body=b'{', length=9) for _ in range(${counts.requestsAtOnce})]
connection = connect()
at_once = refusal('at once', lambda: answer(send(connection, '/v1/none'))['text'])
for each in unfinished: each.close()

request = f"GET /v1/none HTTP/1.1\\r\\nhost: x\\r\\nauthorization: Bearer {read(folders['operator'] + '/token')}\\r\\n\\r\\n"
def burst():
    connection.sock.sendall(request.encode() * 100)
    replies = ''
    while replies.count('"error"') < 100: replies += connection.sock.recv(65536).decode()
    return replies
print(json.dumps([at_once, refusal('a second', burst)]))`,
    );
    expect([atOnce, rate]).toEqual(['too many requests at once', 'over the limit of 200 requests a second']);
  });

  test('a pod that takes all it can is held to its share, and the others are served meanwhile', async () => {
    const refusals = async () =>
      (await scrape(healthPort, nodeIp, shard.name))['hookline_agent_refusals_total{code="429"}'];
    const refusedBefore = await refusals();
    const flood = probeWith<string[]>(
      model,
      follower,
      `
import time
stalled = send(connect(), '/v1/next', body=b'{', length=${limits.request - 2 * MiB})
costly = json.dumps({'ticket': '', 'changes': [['', '']] * ${counts.changedKeys}}, separators=(',', ':')).encode()
refusals, connection = set(), connect()
while not os.path.exists('/tmp/enough'):
    reply = answer(send(connection, '/v1/leader-set', body=costly))
    if reply['code'] == 429:
        refusals.add(reply['text'])
        time.sleep(0.1)
print(json.dumps(list(refusals)))`,
    );
    await until(async () => expect(await refusals()).toBeGreaterThan(refusedBefore));
    await other.exec('admin/0', `${random('meanwhile', 3 * MiB)} | relation-set -r 0 --file -`);
    expect(await model.exec('sql/0', 'state-set meanwhile=yes; is-leader')).toBe('True');
    await model.inPod(follower, ['touch', '/tmp/enough']);
    expect(await flood).toEqual([expect.stringContaining('this pod has used up its share')]);
  });
});

test('no secret or databag value, and no control character, reaches status, Events, metrics or the log', async () => {
  const hostile = String.raw`$'before\e]0;title\a\e[2J\u009b31m\r\u202eafter'`;
  model.on('sql', 'reveal', `action-set key=${canary}; action-log ${hostile}; action-fail ${hostile}`);
  const { message, results } = await model.runAction('sql/0', 'reveal', {
    paramsFrom: { key: { secretName: 'token', key: 'token' } },
  });
  expect(results.key).toBe(canary);
  expect(message).toMatch(/before.*after/);
  await model.exec(
    'sql/0',
    `status-set blocked ${hostile}; status-set --application blocked ${hostile}; application-version-set ${hostile}; juju-log ${hostile}`,
  );
  await model.reaches(applications, 'sql', { message: /before.*after/ });
  const cause = 'before\u001b[2J\u009b31mafter';
  await asAgent(model, leader, async (job) => {
    const result = { ticket: job.ticket, startedAt: 0, durationMs: 0, outcome: 'failed', cause };
    const answers = await probe(model, leader, {
      invalid: finish(job, { state: [[canary, [canary]]] }),
      failed: poll({ result }),
    });
    expect(answers.invalid).toEqual({ code: 400, text: expect.not.stringContaining(canary) });
  });
  await until(async () => expect((await model.events('HookFailed')).join()).toMatch(/before.*after/));

  const strings = (value: unknown): string[] =>
    typeof value === 'object' ? Object.values(value ?? {}).flatMap(strings) : [String(value)];
  const listed = JSON.parse(await kubectl('get', 'charms,events', '-n', model.name, '-o=json')).items;
  const shown = [
    ...strings(listed.map(({ spec: _, ...rest }: { spec: unknown }) => rest)),
    ...strings(operator.log),
    ...Object.keys(await scrape(healthPort, nodeIp, shard.name)),
    await model.logs('sql/0'),
    await succeed('hookline', ['status', '-n', model.name]),
  ].join('\n');
  expect(operator.log.filter(({ msg }) => msg === 'job ended').length).toBeGreaterThan(20);
  expect(shown).not.toContain(canary);
  expect(shown).not.toContain(btoa(canary).slice(0, 12));
  expect(shown).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
  // The values are there to be leaked.
  const ledgers = await kube.list(secrets, { namespace: shard.stateNamespace });
  expect(ledgers.map(({ data }) => atob(data?.['ledger.json'] ?? '')).join()).toContain(canary);
});

test('the alerts ask only for series and labels that the operator has', async () => {
  const enabled = ['--set=metrics.alerts.enabled=true', '--set=metrics.serviceMonitor.enabled=true'];
  const rendered = await succeed('helm', [
    'template',
    'hookline',
    'charts/hookline',
    ...enabled,
    '-s',
    'templates/monitoring.yaml',
  ]);
  const objects = parseAllDocuments(rendered).map((document) => document.toJS());
  const [monitor, rules] = ['ServiceMonitor', 'PrometheusRule'].map((kind) =>
    objects.find((one) => one?.kind === kind),
  );
  const service = JSON.parse(await kubectl('get', 'service/hookline', '-n', 'hookline-system', '-o=json'));
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(service.spec.ports).toContainEqual(expect.objectContaining({ name: monitor.spec.endpoints[0].port }));

  const metrics = await scrape(healthPort, nodeIp, shard.name);
  const selectors = rules.spec.groups[0].rules.flatMap(({ expr }: { expr: string }) => [
    ...expr.matchAll(/(\w+)\{(.*?)\}/g),
  ]);
  expect(selectors).toHaveLength(rules.spec.groups[0].rules.length);
  for (const [selector, name, matchers] of selectors) {
    // Prometheus adds the job itself, from the Service's name.
    const [job, ...own] = matchers.split(',');
    expect(job).toBe(`job="${service.metadata.name}"`);
    const matches = (series: string) =>
      series.split('{')[0] === name && own.every((one: string) => series.includes(one));
    expect(Object.keys(metrics).filter(matches), selector).not.toEqual([]);
  }
  expect(metrics).toMatchObject({
    'hookline_hooks_total{hook="install",outcome="succeeded"}': 5,
    'hookline_hook_duration_seconds_count{hook="install"}': 5,
    'hookline_hooks_total{hook="start",outcome="failed"}': 2,
    'hookline_api_requests_total{verb="apply",resource="statefulsets",code="201"}': 3,
  });
  const units = Object.entries(metrics).filter(([series]) => series.startsWith('hookline_units{'));
  expect(units.reduce((sum, [, count]) => sum + count, 0)).toBe(5);
});
