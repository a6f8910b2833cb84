// A charm author's loop, on the real `ops`. The tests build on each other, to share the pods.
import { cpSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { opsLibrary, opsVersions } from '../../../scripts/test-inputs.ts';
import { labels, uploadLabel } from '../../../src/api/names.ts';
import { applications, secrets, units } from '../../../src/kube/resources.ts';
import { printed } from '../../cli/hookline.ts';
import { run, until } from '../../support/cluster.ts';
import { TestModel } from '../../support/model.ts';
import { onTerminal } from '../../support/terminal.ts';

const model = await TestModel.create();
const folder = mkdtempSync(join(tmpdir(), 'hookline-author-'));
afterAll(async () => {
  rmSync(folder, { recursive: true });
  await model.destroy();
});

const ok = (...words: string[]) => printed('-n', model.name, ...words);
const typed = (line: string) => onTerminal(`hookline -n ${model.name} ${line}`);
const says = (message: string) =>
  until(async () => expect((await model.unit('web/0'))?.workload?.message).toBe(message));
const onDisk = async (path: string) =>
  (await model.inPod('web/0', ['cat', `/var/lib/juju/agents/unit-web-0/charm/${path}`])).stdout;

/** As editors do it. */
function save(path: string, text: string): void {
  writeFileSync(join(folder, `${path}.tmp`), text);
  renameSync(join(folder, `${path}.tmp`), join(folder, path));
}

const charm = `import ops
import words


class Web(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        framework.observe(self.on.config_changed, self.greet)

    def greet(self, _: ops.ConfigChangedEvent) -> None:
        title = self.config["title"]
        self.framework.breakpoint("greeting")
        self.unit.status = ops.ActiveStatus(f"{words.GREETING} {title}")


ops.main(Web)
`;

mkdirSync(join(folder, 'src'));
cpSync(await opsLibrary(opsVersions[0]), join(folder, 'venv'), { recursive: true });
save('metadata.yaml', 'name: web\n');
save('config.yaml', 'options: {title: {type: string, default: one}}\n');
save(
  'dispatch',
  '#!/bin/sh\necho "$JUJU_DISPATCH_PATH $(cat src/words.py)" >> /tmp/ran\nPYTHONPATH=venv exec python3 src/charm.py\n',
);
save('src/charm.py', charm);
save('src/words.py', 'GREETING = "hello"');
save('src/notes', 'to be deleted');

test('saves reach the running pod, a fix ends an error, and the edits outlast the watch until discarded', async () => {
  const watch = typed(`deploy ${folder} --watch`);
  await watch.shows(/application\/web created[\s\S]*watching/);
  await says('hello one');
  const pods = await model.podUids();

  save('src/words.py', 'GREETING = (');
  await watch.shows(/web\/0 runs the edits \w+, and is in error: hook failed/);
  save('src/words.py', 'GREETING = "howdy"');
  rmSync(join(folder, 'src/notes'));
  await says('howdy one');
  await until(async () => expect(await onDisk('src/notes')).toBe(''));
  await until(async () => expect(await ok('status')).toMatch(/web \(edited\)[\s\S]*howdy one; runs edited code/));

  save('config.yaml', 'options: {');
  await watch.shows(/nothing was sent: .*config\.yaml/);
  watch.type('\x03');
  await watch.shows(/any edits stay in force/);
  expect(await watch.exited).toBe(130);

  await ok('discard-edits', 'web');
  await says('hello one');
  expect(await onDisk('src/notes')).toBe('to be deleted');
  await until(async () => expect(await ok('status')).not.toContain('edited'));
  expect(await model.podUids()).toEqual(pods);
  const uploads = new Set((await model.list(secrets)).map(({ metadata }) => metadata.labels?.[labels.upload]));
  expect([...uploads]).toEqual([uploadLabel((await model.get(applications, 'web')).spec.charm.upload ?? '')]);
});

test('debug-code stops in pdb, status says so, and an edit waits until the hook has ended', async () => {
  save('config.yaml', 'options: {title: {type: string, default: one}}\n');
  const watch = typed(`deploy ${folder} --watch`);
  await says('howdy one');
  const pdb = typed('debug-code web/leader config-changed --at greeting');
  await pdb.shows(/waiting for config-changed on web\/0/);
  await ok('config', 'web', 'title=two');
  await pdb.shows(/\(Pdb\) /);
  pdb.type('p title * 2\r');
  await pdb.shows(/'twotwo'/);
  await model.reaches(applications, 'web', { reason: 'HookHeld', message: 'a person is holding config-changed' });

  save('src/words.py', 'GREETING = "hallo"');
  await watch.shows(/web\/0 takes the change after config-changed/);
  expect(await onDisk('src/words.py')).toContain('howdy');
  pdb.type('continue\r');
  await pdb.shows(/config-changed ended: exit code 0[\s\S]*\(Pdb\) /);
  pdb.type('p words.GREETING\r');
  await pdb.shows(/'hallo'/);

  // The hook of a killed client runs again, and has not failed.
  const failures = async () => (await model.unit('web/0'))?.history?.filter(({ outcome }) => outcome === 'failed');
  const before = await failures();
  pdb.signal('SIGKILL');
  await says('hallo two');
  await model.reaches(units, 'web-0', { kind: 'ready' });
  expect(await failures()).toEqual(before);
});

test('debug-hooks gives a shell in place of a hook, and exec takes stdin or a terminal', async () => {
  const misspelt = typed('debug-hooks web/0 config-chagned');
  const shell = typed('debug-hooks web/0 config-changed');
  await misspelt.shows(/did you mean "config-changed"/);
  await shell.shows(/waiting for/);
  await ok('config', 'web', 'title=three');
  await shell.shows(/web\/0 hooks\/config-changed # /);
  shell.type('./dispatch; state-set by=hand; exit\r');
  await shell.shows(/exit code 0[\s\S]*waiting for/);
  shell.type('\x03');
  expect(await shell.exited).toBe(0);
  await says('hallo three');

  const input = 'é\n'.repeat(500_000);
  const piped = await run('hookline', ['-n', model.name, 'exec', '-i', 'web/0', 'state-get by; cat; exit 4'], input);
  expect({ ...piped, stdout: piped.stdout === `hand\n${input}` }).toEqual({ code: 4, stdout: true, stderr: '' });
  const interactive = typed('exec -t web/0 tty');
  await interactive.shows(/\/dev\/pts\/\d/);
  expect(await interactive.exited).toBe(0);
});

test('completion knows the names in the model', async () => {
  // Completion gives up on a slow cluster, so each is tried until it answers.
  const completes = (line: string, words: string) =>
    until(async () => expect(await printed('__complete', '--', `hookline -n ${model.name} ${line}`)).toBe(words));
  await completes('history ', 'web/0\nweb/leader\n');
  await completes('config web t', 'title\n');
  await completes('debug-hooks web/0 conf', 'config-changed\n');
  await completes(`destroy-model ${model.name}`, `${model.name}\n`);
});

test('a new pod runs the edits from its first hook, and a new option makes a refresh', async () => {
  const watch = typed(`deploy ${folder} --watch`);
  await watch.shows(/application\/web unchanged/);
  await ok('scale', 'web', '2');
  await watch.shows(/web\/1 runs the edits/);
  await until(async () =>
    expect((await model.inPod('web/1', ['head', '-1', '/tmp/ran'])).stdout).toMatch(/install.*hallo/),
  );

  // With no units, the refresh starts no pod.
  await model.change('web', { scale: 0, removal: { force: true, timeout: '0s' } });
  const before = (await model.get(applications, 'web')).status?.charm;
  save('config.yaml', 'options: {title: {type: string}, port: {type: int}}\n');
  await watch.shows(/config\.yaml has changed, so this is a refresh/);
  await until(async () =>
    expect((await model.get(applications, 'web')).status?.charm?.sha256).not.toBe(before?.sha256),
  );
  expect((await model.get(applications, 'web')).spec.charm.edits).toBeUndefined();
  expect(await ok('config', 'web', 'title')).toBe('three\n');
  save('src/words.py', 'GREETING = "again"');
  await watch.shows(/edited: src\/words\.py/);
});
