import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describePod } from '../../src/agent/pod.ts';
import { imageRoot, probePort } from '../../src/protocol/layout.ts';
import { relation, sha256, snapshot, value } from './jobs.ts';
import { until } from './scripted-operator.ts';
import { buildAgentOnce, bundledAgent, source, TestPod, waitFor } from './test-pod.ts';

buildAgentOnce();

const action = (timeoutMs?: number) => ({
  run: { kind: 'action', name: 'backup', params: { to: 's3' }, timeoutMs } as const,
});
const exec = { run: { kind: 'exec' } } as const;

test("the shim's built-in paths are the agent's", () => {
  const shim = readFileSync(join(source, 'shim.c'), 'utf8');
  expect(shim).toContain(`AGENT_SOCKET "${describePod({ POD_NAME: 'a-0' }, []).socket}"`);
  expect(shim).toContain(`PROBE_PORT ${probePort}\n`);
  expect(shim).toContain(`IMAGE_NODE "${imageRoot}/`);
});

test("the bundle holds none of the operator's libraries", () => {
  expect(bundledAgent()).not.toMatch(/node_modules\/(zod|pino|ajv|undici|@kubernetes)/);
});

describe('hooks', () => {
  test("a hook runs in Juju's environment and commits what its tools did", async () => {
    const pod = await TestPod.start();
    const result = await pod.run(
      `set -e; env > $DIR/env
      test "$(config-get title)" = "My blog"
      echo '{"a": "1"}' | relation-set -r 2 --file -
      echo kept | { status-set blocked ""; cat; } > $DIR/stdin
      relation-list -r 9 || echo "exit $?" > /dev/stderr
      printf unfinished`,
      { env: { JUJU_MODEL_NAME: 'blog' } },
    );
    expect(result).toMatchObject({ outcome: 'succeeded', exitCode: 0, progress: { status: { state: 'blocked' } } });
    expect(result.effects).toEqual({ relations: [{ id: 2, unit: [['a', '1']] }] });
    expect(pod.read('stdin')).toBe('kept\n');
    const env = pod.read('env').split('\n');
    expect(env).toEqual(
      expect.arrayContaining([
        'JUJU_DISPATCH_PATH=hooks/install',
        'JUJU_MODEL_NAME=blog',
        'KUBERNETES_SERVICE_PORT=443',
        `JUJU_CHARM_DIR=${pod.charmDir}`,
        `PATH=${pod.dir}/juju/tools/unit-web-0:/usr/bin:/bin:/charm/bin`,
      ]),
    );
    expect(env.filter((line) => /^(HOME|POD_|GLIBC)/.test(line))).toEqual([]);
    await pod.logged('INFO install agent: ended outcome=succeeded exit=0');
    expect(pod.log).toMatch(
      /install agent: started\n.*stderr: ERROR .*relation not found\n.*stderr: exit 2\n.*stdout: unfinished\n/s,
    );
  });

  test.each([
    ['exit 3', { outcome: 'failed', exitCode: 3 }],
    ['kill -TERM $$', { outcome: 'failed', cause: 'killed by SIGTERM' }],
    ['kill -KILL $$', { outcome: 'failed', cause: 'killed by SIGKILL' }],
    ['kill -USR1 $$', { outcome: 'failed', cause: 'killed by SIGUSR1' }],
  ])('after `%s` the status stays and the writes do not', async (ending, expected) => {
    const pod = await TestPod.start();
    const result = await pod.run(`state-set a=b; status-set waiting w; ${ending}`);
    expect(result).toMatchObject({ ...expected, progress: { status: { state: 'waiting', message: 'w' } } });
    expect(result.effects).toEqual({});
  });

  test('without dispatch each hook has its own file, or none', async () => {
    const charm = { 'metadata.yaml': '', 'hooks/install': '#!/bin/sh\nexit 4\n', 'hooks/stop': '#!/no/such/shell\n' };
    const pod = await TestPod.start({ charm });
    expect(await pod.run('')).toMatchObject({ outcome: 'failed', exitCode: 4 });
    expect(await pod.run('', { run: { kind: 'hook', name: 'start' } })).toMatchObject({ outcome: 'succeeded' });
    expect((await pod.run('', { run: { kind: 'hook', name: 'stop' } })).cause).toMatch(
      /^cannot execute hooks\/stop: .*interpreter/,
    );
    expect(await pod.run('', action())).toMatchObject({
      outcome: 'failed',
      cause: 'action not implemented on unit "web/0"',
    });
  });

  test('a child outlives its hook, still logs, loses its context, and is reaped', async () => {
    const pod = await TestPod.start();
    const result = await pod.run(`(${waitFor('go')}; is-leader; echo later) & echo $! > $DIR/pid`);
    expect(result.outcome).toBe('succeeded');
    pod.signal('go');
    await pod.logged('install stdout: later');
    await pod.logged('its hook has ended');
    await until(() => !existsSync(`/proc/${pod.read('pid').trim()}`));
  });

  test('many hooks leak no descriptors', async () => {
    const pod = await TestPod.start();
    const open = async () => (await pod.run('state-set fds=$(ls /proc/$PPID/fd | wc -l)')).effects.state?.[0]?.[1];
    const first = Number(await open());
    for (let hook = 0; hook < 40; hook++) await pod.run('is-leader');
    expect(Number(await open())).toBeLessThan(first + 10);
  });

  test("progress arrives in mid-hook, and an abort kills the hook's whole group", async () => {
    const pod = await TestPod.start();
    pod.operator.heartbeatReply = { leader: true, abort: 'the unit is being removed' };
    const result = await pod.run(`(${waitFor('never')}) & echo $! > $DIR/pid; status-set maintenance busy; wait`);
    expect(result).toMatchObject({ outcome: 'interrupted', cause: 'the unit is being removed' });
    expect(pod.operator.heartbeats.at(-1)?.progress).toEqual({ status: { state: 'maintenance', message: 'busy' } });
    await until(() => !existsSync(`/proc/${pod.read('pid').trim()}`));
  });

  test('a hook outlives a token that cannot be checked, and ends once its pod is gone', async () => {
    const pod = await TestPod.start();
    pod.operator.heartbeatStatuses = [401, 503, 410];
    const result = await pod.run(`status-set maintenance busy; ${waitFor('never')}`);
    expect(result).toMatchObject({ outcome: 'interrupted', cause: expect.stringContaining('refused a heartbeat') });
    expect(pod.operator.heartbeats).toHaveLength(3);
  });

  test('leader-set and secret-get ask the operator, with the ticket', async () => {
    const pod = await TestPod.start();
    const bodies: unknown[] = [];
    for (const path of ['/v1/leader-set', '/v1/secret']) {
      pod.operator.routes.set(path, (response, body) => {
        bodies.push(JSON.parse(String(body)));
        response.end(JSON.stringify({ id: 'a'.repeat(20), content: { key: btoa('v') } }));
      });
    }
    const { ticket } = await pod.run('leader-set a=b; secret-get --label l > $DIR/out');
    expect(bodies).toEqual([
      { ticket, changes: [['a', 'b']] },
      { ticket, label: 'l', mode: 'tracked' },
    ]);
    expect(pod.read('out')).toBe('key: v\n');
  });
});

describe('actions', () => {
  test('results, output and failure are reported, and output stays out of the log', async () => {
    const pod = await TestPod.start();
    const script = 'action-set a.b=$(action-get to); action-log hi; action-fail no; state-set k=v; echo password';
    const result = await pod.run(script, action());
    expect(result).toMatchObject({
      outcome: 'succeeded',
      effects: { state: [['k', 'v']] },
      progress: { actionLog: [{ message: 'hi' }] },
      action: { failure: 'no', results: '{"a":{"b":"s3"},"return-code":0,"stdout":"password\\n"}' },
    });
    await pod.logged('action/backup agent: ended');
    expect(pod.log).not.toContain('password');
  });

  test('an action that overruns is killed', async () => {
    const pod = await TestPod.start();
    expect(await pod.run(waitFor('never'), action(100))).toMatchObject({
      outcome: 'failed',
      cause: 'timed out after 0.1s',
    });
  });
});

describe('downloads', () => {
  test('a charm with the wrong digest is not installed', async () => {
    const pod = await TestPod.start();
    const { outcome, cause } = await pod.run('', { charm: { sha256: '0'.repeat(64), revision: 1 } });
    expect([outcome, existsSync(pod.charmDir)]).toEqual(['failed', false]);
    expect(cause).toMatch(/^cannot install the charm: its SHA-256 is/);
    expect((await pod.run('')).outcome).toBe('succeeded');
  });

  test('a large value is fetched once, across a broken connection, and dropped when unused', async () => {
    const pod = await TestPod.start();
    const { text, ...large } = value({ big: 'x'.repeat(3_000_000) });
    const path = `/v1/values/${large.digest}`;
    pod.operator.routes.set(path, (response) => {
      pod.operator.routes.set(path, text);
      response.write(text.slice(0, 100_000), () => response.destroy());
    });
    const withBag = { snapshot: snapshot({ relations: [relation({ bags: { 'web/0': value(), 'mysql/0': large } })] }) };
    const copy = 'relation-get -r 2 --format=json - mysql/0 | relation-set -r 2 --file -';
    for (let hook = 0; hook < 2; hook++) {
      expect(sha256((await pod.run(copy, withBag)).effects.relations?.[0]?.unit?.[0]?.[1] ?? '')).toBe(
        sha256('x'.repeat(3_000_000)),
      );
    }
    expect(pod.operator.requests.filter((each) => each === path)).toHaveLength(2);
    await pod.run('');
    expect(readdirSync(join(pod.charmDir, '../state/values'))).toEqual([]);
  });

  test('a job whose value is gone is dropped without running', async () => {
    const pod = await TestPod.start();
    await pod.begin('touch $DIR/ran', { snapshot: snapshot({ state: { digest: sha256('gone'), bytes: 9 } }) });
    expect((await pod.operator.heldPoll()).result).toBeUndefined();
    expect(existsSync(join(pod.dir, 'ran'))).toBe(false);
  });

  test('a resource is fetched once', async () => {
    const pod = await TestPod.start();
    pod.operator.routes.set('/v1/resources/theme', 'blue');
    const resources = { theme: { filename: 'theme.css', sha256: sha256('blue') } };
    await pod.run('resource-get theme > $DIR/path; cp $(resource-get theme) $DIR/copy', {
      snapshot: snapshot({ resources }),
    });
    expect([pod.read('path'), pod.read('copy')]).toEqual([join(pod.charmDir, '../resources/theme/theme.css'), 'blue']);
    expect(pod.operator.requests.filter((path) => path.includes('resources'))).toHaveLength(1);
  });

  test('endless stdin is refused', async () => {
    const pod = await TestPod.start();
    expect((await pod.run('yes | state-set --file -')).exitCode).toBe(1);
    await pod.logged('stdin is over the limit');
  });
});

describe('copies', () => {
  /** Gives what the agent has sent, by digest. */
  function receive(pod: TestPod, digests: string[], status = 200): Map<string, Buffer> {
    const received = new Map<string, Buffer>();
    for (const digest of digests) {
      pod.operator.routes.set(`/v1/copies/${digest}`, (response, body) => {
        received.set(digest, body);
        response.writeHead(status).end('{"error":"not that digest"}');
      });
    }
    return received;
  }

  test('the charm and a resource go back as they came, whatever the charm did to its own, and before the agent exits', async () => {
    const pod = await TestPod.start();
    pod.operator.routes.set('/v1/resources/theme', 'blue');
    const resources = { theme: { filename: 'theme.css', sha256: sha256('blue') } };
    await pod.run('echo pink > $(resource-get theme); echo >> metadata.yaml', { snapshot: snapshot({ resources }) });
    await pod.kill();
    await pod.boot();
    const { copies = [] } = await pod.operator.heldPoll();
    const received = receive(pod, copies);
    await pod.operator.reply({ next: 'exit', wanted: [...copies, '../ready'] });
    expect(await pod.exited).toEqual([0, null]);
    expect(new Set(received.values())).toEqual(new Set([pod.operator.routes.get('/v1/charm'), Buffer.from('blue')]));
    expect(pod.operator.requests.filter((path) => /copies|ready/.test(path))).toHaveLength(2);
  });

  test('a copy goes back in the middle of a hook', async () => {
    const pod = await TestPod.start();
    await pod.begin(`status-set maintenance busy; ${waitFor('go')}`);
    const wanted = await until(() => pod.operator.heartbeats[0]?.copies);
    const received = receive(pod, wanted);
    pod.operator.heartbeatReply = { leader: true, wanted };
    expect(await until(() => received.get(wanted[0]))).toEqual(pod.operator.routes.get('/v1/charm'));
  });

  test('a copy that is refused is offered no more, and hooks run on', async () => {
    const pod = await TestPod.start();
    await pod.run('');
    const { copies: wanted = [] } = await pod.operator.heldPoll();
    receive(pod, wanted, 400);
    await pod.operator.reply({ wanted });
    await pod.logged('not that digest');
    expect((await pod.run('')).outcome).toBe('succeeded');
    expect((await pod.operator.heldPoll()).copies).toEqual([]);
  });
});

describe('the line to the operator', () => {
  test('a result is repeated through errors, a new token and a new CA, until it is answered', async () => {
    const pod = await TestPod.start();
    const result = await pod.run('state-set a=b');
    await pod.operator.respond(503, { error: 'not active' });
    await pod.operator.respond(429, { error: 'slow down' }, { 'retry-after': '1' });
    await pod.operator.heldPoll();
    pod.operator.token = 'second';
    pod.operator.newCertificate();
    pod.operator.dropConnections();
    writeFileSync(join(pod.dir, 'token'), 'second');
    expect((await pod.operator.heldPoll()).result).toEqual(result);
    await pod.operator.reply({});
    expect((await pod.operator.heldPoll()).result).toBeUndefined();
  });

  test('a certificate for another name is not trusted', async () => {
    const pod = await TestPod.start();
    await pod.operator.heldPoll();
    pod.operator.newCertificate('another-service');
    pod.operator.dropConnections();
    await pod.logged("does not match certificate's altnames");
    expect(pod.operator.requests).toEqual(['/v1/next']);
  });

  test('a result that is refused for good comes again as a failure', async () => {
    const pod = await TestPod.start();
    const { ticket } = await pod.run('state-set a=b');
    await pod.operator.respond(413, { error: 'too large' });
    const result = await pod.result(ticket);
    expect([result.outcome, result.cause, result.effects]).toEqual([
      'failed',
      'the operator refused the result: too large',
      {},
    ]);
  });
});

describe("the container's life", () => {
  test('the probe waits for readiness, which a restart keeps, as it keeps the charm', async () => {
    const pod = await TestPod.start();
    await pod.run('touch mine');
    const held = pod.probe();
    await pod.operator.reply({ ready: true });
    expect(await held).toBe(200);
    const { boot } = await pod.operator.heldPoll();

    await pod.kill();
    await pod.boot();
    expect(await pod.probe()).toBe(200);
    expect(await pod.operator.heldPoll()).toMatchObject({ ready: true, boot: expect.not.stringContaining(boot) });
    const isKept = 'test -e mine && test $(cat revision) = 7 && test $(cat .juju-charm) = local:web-7';
    expect((await pod.run(isKept)).outcome).toBe('succeeded');
    expect(await pod.probe()).toBe(503);
  });

  test('on SIGTERM the running hook finishes, the next one runs, and the agent exits when told', async () => {
    const pod = await TestPod.start();
    const ticket = await pod.begin(`echo waiting; ${waitFor('go')}`);
    await pod.logged('stdout: waiting');
    pod.init.kill('SIGTERM');
    await pod.logged('terminating');
    pod.signal('go');
    expect(await pod.operator.heldPoll()).toMatchObject({
      terminating: true,
      result: { ticket, outcome: 'succeeded' },
    });
    expect((await pod.run('', { run: { kind: 'hook', name: 'stop' } })).outcome).toBe('succeeded');
    await pod.operator.reply({ next: 'exit' });
    expect(await pod.exited).toEqual([0, null]);
  });

  test('a hook that is killed as its pod goes has not failed', async () => {
    const pod = await TestPod.start();
    const ticket = await pod.begin(`echo waiting; ${waitFor('go')}; kill -TERM $$`);
    await pod.logged('stdout: waiting');
    pod.init.kill('SIGTERM');
    await pod.logged('terminating');
    pod.signal('go');
    expect(await pod.result(ticket)).toMatchObject({ outcome: 'interrupted', cause: 'killed by SIGTERM' });
  });

  test('a terminating agent gives up on an operator that is away, unless it may hold the last copy of its charm', async () => {
    const abandoned = async (hasDownloads: boolean) => {
      const pod = await TestPod.start();
      await pod.run('', { hasDownloads });
      pod.init.kill('SIGTERM');
      await pod.operator.heldPoll((poll) => poll.terminating);
      pod.operator.token = 'never given out';
      pod.operator.dropConnections();
      return pod;
    };
    const holder = await abandoned(true);
    await holder.logged('cannot reach the operator');
    const pod = await abandoned(false);
    expect(await pod.exited).toEqual([0, null]);
    expect(pod.log).toContain('exiting without word from the operator');

    holder.operator.token = 'first';
    expect((await holder.operator.heldPoll()).copies).toHaveLength(1);
  });
});

describe('juju-exec', () => {
  test('is refused while the unit is frozen, though the agent still holds a result', async () => {
    const pod = await TestPod.start();
    await pod.run('true');
    const command = pod.exec(['true']);
    await pod.operator.heldPoll(({ execWaiting, result }) => execWaiting && result);
    await pod.operator.respond(423, { error: 'its ledger is missing' });
    expect(await command).toMatchObject({ code: 1, stderr: expect.stringContaining('its ledger is missing') });
    await pod.operator.heldPoll(({ execWaiting, result }) => !execWaiting && result);
  });

  async function turn(pod: TestPod, args: string[]) {
    const caller = pod.exec(args);
    await pod.operator.heldPoll((poll) => poll.execWaiting);
    return { caller, result: await pod.run('', exec) };
  }

  test('a command runs in its turn, with tools, and its output and exit code come back', async () => {
    const pod = await TestPod.start();
    const first = await turn(pod, ['-r', 'cluster:0', 'web/0', 'echo $JUJU_REMOTE_UNIT $PWD; juju-run x; exit 5']);
    expect(await first.caller).toEqual({
      code: 5,
      stdout: `web/1 ${pod.charmDir}\n`,
      stderr: expect.stringContaining('cannot be called from within a hook'),
    });
    const second = await turn(pod, ['state-set', "a=it's $HOME"]);
    expect(second.result.effects).toEqual({ state: [['a', "it's $HOME"]] });
    await pod.operator.reply({});
    expect((await second.caller).code).toBe(0);
  });

  test('a command that exits 1 keeps its changes, and one that is killed does not', async () => {
    const pod = await TestPod.start();
    const exited = await turn(pod, ['state-set a=1; exit 1']);
    expect(exited.result).toMatchObject({ outcome: 'succeeded', exitCode: 1, effects: { state: [['a', '1']] } });
    await pod.operator.reply({});
    expect(await exited.caller).toEqual({ code: 1, stdout: '', stderr: '' });
    const killed = await turn(pod, ['state-set a=2; kill -KILL $$']);
    expect([killed.result.outcome, killed.result.effects]).toEqual(['failed', {}]);
  });

  test('a caller waits for its commit, however late it comes, and hears of a refusal', async () => {
    const pod = await TestPod.start();
    const { caller } = await turn(pod, ['state-set a=1']);
    await pod.operator.respond(503, { error: 'starting' }, { 'retry-after': '1' });
    await pod.operator.heldPoll((poll) => poll.result);
    await pod.operator.reply({ refused: 'too large' });
    expect(await caller).toMatchObject({ code: 1, stderr: 'ERROR cannot commit the changes: too large\n' });
  });

  test.each([
    [[], 'missing commands'],
    [['other/1', 'true'], 'unit "other/1" not found in this pod'],
  ])('%j is refused at once', async (args, text) => {
    const pod = await TestPod.start();
    expect(await pod.exec(args)).toEqual({ code: 2, stdout: '', stderr: `ERROR ${text}\n` });
  });

  test('a command whose caller has left is withdrawn', async () => {
    const pod = await TestPod.start();
    const leave = new AbortController();
    void pod.exec(['true'], leave.signal);
    await pod.operator.heldPoll((poll) => poll.execWaiting);
    leave.abort();
    await pod.operator.heldPoll((poll) => !poll.execWaiting);
    expect(await pod.run('', exec)).toMatchObject({
      outcome: 'interrupted',
      cause: 'the caller of juju-exec has left',
    });
  });
});
