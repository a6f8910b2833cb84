import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { judged } from '../../src/lifecycle/hooks/interruptions.ts';
import { type AttachOptions, personLeft } from '../../src/protocol/attach.ts';
import { until } from './scripted-operator.ts';
import { buildAgentOnce, TestPod } from './test-pod.ts';

buildAgentOnce();

const exec = { run: { kind: 'exec' } } as const;

async function debugging(options: Partial<AttachOptions> = {}) {
  const pod = await TestPod.start();
  const person = pod.attach({ size: [30, 100], debug: { names: ['install'] }, ...options });
  await until(() => person.heard.length > 0);
  return { pod, person };
}

async function commanding(script: string, options: Partial<AttachOptions> = {}) {
  const pod = await TestPod.start();
  const person = pod.attach(options, script);
  await pod.operator.heldPoll(({ execWaiting }) => execWaiting);
  return { pod, person };
}

test('a shell stands in for the hook that was named, with a whole terminal, and its exit ends the hook', async () => {
  const { pod, person } = await debugging();
  expect(await pod.run('exit 4', { run: { kind: 'hook', name: 'start' } })).toMatchObject({ exitCode: 4 });
  expect(await pod.attach({ size: [1, 1], debug: { names: [] } }).ended).toEqual({
    code: 1,
    stderr: 'ERROR somebody is debugging web/0 already\n',
  });

  const ticket = await pod.begin('state-set ran=yes');
  await person.shows('web/0 hooks/install');
  await until(() => pod.operator.heartbeats.at(-1)?.attended);
  person.type('stty size\r');
  await person.shows('30 100');
  person.send({ size: [40, 120] });
  person.type('stty size; tr a-z A-Z\r');
  await person.shows('40 120');
  // A shell ignores an interrupt that comes as `stty` is exiting, so see first that `tr` runs.
  person.type('running\r');
  await person.shows('RUNNING');
  person.type('\x03');
  await until(() => /\^C[\s\S]*hooks\/install/.test(person.output()));
  person.type('./dispatch; exit 0\r');
  expect(await pod.result(ticket)).toMatchObject({ outcome: 'succeeded', effects: { state: [['ran', 'yes']] } });

  const again = await pod.begin('');
  await until(() => person.heard.filter(({ debug }) => debug?.kind === 'holding').length === 2);
  person.type('state-set ran=twice; exit 3\r');
  expect(await pod.result(again)).toMatchObject({ outcome: 'failed', exitCode: 3, effects: {} });
  await until(() => person.heard.some(({ debug }) => debug?.kind === 'released' && debug.exitCode === 3));
});

test('debug-code runs the charm itself, and shows all that it wrote', async () => {
  const { pod, person } = await debugging({ debug: { names: [], at: 'a,b' } });
  const ticket = await pod.begin('test -t 0 && seq 20000 && echo "at $JUJU_DEBUG_AT"; sleep 600 &');
  expect(await pod.result(ticket)).toMatchObject({ outcome: 'succeeded' });
  await person.shows('19999\r\n20000\r\nat a,b');
});

type Person = ReturnType<TestPod['attach']>;

test.for<[string, (person: Person, pod: TestPod) => unknown]>([
  ['is killed', ({ child }) => child.kill('SIGKILL')],
  ['loses the connection', ({ child }) => child.stdin.end()],
  ['sends nonsense', ({ child }) => child.stdin.write('exit\n')],
  ['sees the pod terminate', (_, pod) => pod.init.kill('SIGTERM')],
])('if the person %s, the hook is withdrawn, and runs again unheld', async ([, leave]) => {
  const { pod, person } = await debugging();
  const ticket = await pod.begin('');
  await person.shows('hooks/install');
  person.type(`state-set a=b; sh -c 'echo $$ > ${pod.dir}/pid; echo sleep""ing; exec sleep 600'\r`);
  await person.shows('sleeping');
  leave(person, pod);
  const result = await pod.result(ticket);
  expect(result).toMatchObject({ outcome: 'interrupted', cause: personLeft });
  expect(result.effects).toEqual({});
  expect(judged({ kind: 'hook', hook: { kind: 'install' } }, result, false).outcome).toBe('interrupted');
  await until(() => !existsSync(`/proc/${pod.read('pid').trim()}`));
  expect(await pod.run('exit 5')).toMatchObject({ exitCode: 5 });
});

test('a connection that falls silent is ended', async () => {
  const pod = await TestPod.start();
  const person = pod.attach({ size: [24, 80], debug: { names: [] }, silenceMs: 50 });
  expect(await person.ended).toEqual({ code: 1, stderr: expect.stringContaining('silent for too long') });
  expect(await pod.run('exit 5')).toMatchObject({ exitCode: 5 });
});

test('interrupting a held hook ends the session', async () => {
  const { pod, person } = await debugging();
  pod.operator.heartbeatReply = { leader: true, abort: 'interrupted by hand', fails: true };
  expect(await pod.run('')).toMatchObject({ outcome: 'failed', cause: 'interrupted by hand' });
  expect(await person.ended).toEqual({ code: 1, stderr: 'ERROR install was interrupted by hand\n' });
});

test('a command gets the input that was sent before its turn, and after', async () => {
  const { pod, person } = await commanding('read line; echo "got $line"; cat /dev/stdin; wait; exit 3');
  person.type('one\n');
  const ticket = await pod.begin('', exec);
  await person.shows('got one');
  person.type('two');
  person.send({ inputEnded: true });
  await pod.result(ticket);
  expect([await person.ended, person.output()]).toEqual([{ code: 3, stderr: '' }, 'got one\ntwo']);
});

test('a command whose input is cut off is killed, and commits nothing', async () => {
  const { pod, person } = await commanding('state-set a=b; echo reading; cat');
  const ticket = await pod.begin('', exec);
  await person.shows('reading');
  person.child.stdin.end();
  const { outcome, effects } = await pod.result(ticket);
  expect([outcome, effects]).toEqual(['interrupted', {}]);
});

test('a command can have a terminal', async () => {
  const { pod, person } = await commanding('stty size', { size: [30, 100] });
  await pod.run('', exec);
  expect([(await person.ended).code, person.output()]).toEqual([0, '30 100\r\n']);
});
