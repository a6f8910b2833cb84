// One model is adopted up to its first pod, given back, and then adopted whole. The command is killed in each step.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import type { KubeObject } from '../../src/api/kubernetes.ts';
import { toYaml } from '../../src/api/yaml.ts';
import { letJujuIn } from '../../src/cli/adopt/lockout.ts';
import { dumpIn } from '../../src/cli/adopt/translation/dump.ts';
import { markKey, unitsOf } from '../../src/cli/adopt/translation/juju-model.ts';
import type { Session } from '../../src/cli/cluster/session.ts';
import { parseYamlFile } from '../../src/cli/manifests/yaml-file.ts';
import { adoptModel, undoAdoption } from '../../src/cli/operations/adopt.ts';
import { connect } from '../../src/kube/connect.ts';
import * as resources from '../../src/kube/resources.ts';
import { isPodReady } from '../../src/workload/readiness/pods.ts';
import { folderOf, hookline, objectsIn, printed, refusal } from '../cli/hookline.ts';
import { kube, until } from '../support/cluster.ts';
import { modelUuid, secretIds, token } from '../support/juju-model.ts';
import { dumpNow, jujuUnits, jujuUser, layOutAsJuju } from '../support/juju-stand-in.ts';
import { TestModel } from '../support/model.ts';

const { claims, namespaces, pods, roles, secrets, services, statefulSets, volumes } = resources;

const options = { stateNamespace: 'hookline-state', timeout: '2m', saveBackup: async () => {} };

class Killed extends Error {}

type Intercept = (write: string, send: () => Promise<unknown>) => Promise<unknown>;

/** A session whose writes, and commands that stop or start an agent, go through `intercept`. */
async function sessionOf(model: TestModel, intercept: Intercept): Promise<Session> {
  const client = await connect({ userAgent: 'hookline-cli', fieldManager: 'hookline-cli' });
  onTestFinished(() => client.close());
  for (const verb of ['create', 'replace', 'apply', 'patch', 'remove'] as const) {
    const send = client[verb].bind(client);
    client[verb] = (resource, target, ...rest) => {
      // A patch is told from others by its content, and the record by its length.
      const detail = verb === 'patch' ? JSON.stringify(rest[0]) : target.data?.['record.json.gz']?.length;
      // Writing many Secrets, say, is one step, which is cut after its first write.
      const name = ['Pod', 'StatefulSet'].includes(resource.kind) ? (target.metadata ?? target).name : '';
      const write = `${verb} ${resource.kind} ${name} ${detail ?? ''}`;
      return intercept(write.trim(), () => send(resource, target, ...rest));
    };
  }
  const exec = client.exec.bind(client);
  client.exec = (pod, container, command, streams) => {
    const send = () => exec(pod, container, command, streams);
    return command.join().includes('container-agent') ? intercept(`agent ${pod.name}`, send) : send();
  };
  return { kube: client, namespace: model.name, onProgress() {}, interruptible: (work) => work(AbortSignal.any([])) };
}

/** Runs an operation again and again, and kills it each time after the first write that it has not made before. */
async function killedAtEachStep<T>(
  model: TestModel,
  operation: (session: Session) => Promise<T>,
  after = async (_: string) => {},
) {
  const steps = new Set<string>();
  const session = await sessionOf(model, async (write, send) => {
    const answer = await send();
    if (steps.has(write)) return answer;
    steps.add(write);
    await after(write);
    throw new Killed();
  });
  for (;;) {
    try {
      return { outcome: await operation(session), steps: [...steps] };
    } catch (error) {
      if (!(error instanceof Killed)) throw error;
    }
  }
}

const parsed = (dump: object) => dumpIn(parseYamlFile('dump.yaml', toYaml(dump)));

/** Each object of the namespace, with what says whose it is. */
async function layoutOf(model: TestModel) {
  const { configMaps, roleBindings, serviceAccounts, applications, relations, units } = resources;
  const kinds = [statefulSets, services, serviceAccounts, roles, roleBindings, claims, secrets, configMaps];
  const lists = await Promise.all(
    [...kinds, applications, relations, units].map((kind) => model.list<KubeObject>(kind)),
  );
  return lists.flat().map(({ kind, metadata: { name, labels, annotations, ownerReferences }, rules, spec }) => ({
    ...{ kind, name, labels, annotations, ownerReferences },
    ...{ rules, spec },
  }));
}

const agentOf = async (model: TestModel, unit: string) =>
  (await model.inPod(unit, ['bash', '-c', '/charm/bin/pebble services; ls /var/lib/juju'])).stdout;

test('a Juju model is adopted in place, or given back, with a kill in each step', {
  timeout: 600_000,
}, async () => {
  const model = new TestModel();
  await model.start();
  onTestFinished(async () => {
    await letJujuIn(kube, model.name);
    await model.destroy();
  });
  await layOutAsJuju(model);
  for (const unit of ['db/0', 'db/1']) await model.inPod(unit, ['sh', '-c', `echo rows of ${unit} >/data/file`]);
  const [layout, jujuPods] = [await layoutOf(model), await model.podUids()];
  const address = (await model.get(services, 'db')).spec?.clusterIP;
  const policies = async () => {
    const bound = (await model.list(claims)).map(({ spec }) => model.get(volumes, spec?.volumeName ?? ''));
    return (await Promise.all(bound)).map(({ spec }) => spec?.persistentVolumeReclaimPolicy);
  };
  const path = folderOf({ 'dump.yaml': toYaml(await dumpNow(model)) });
  const adopt = ['adopt', '-n', model.name, '--dump', path('dump.yaml'), '--backup', path('backup.yaml')];

  // A dry run changes nothing.
  const manifests = await printed(...adopt, '--dry-run', '-o', 'yaml');
  expect(objectsIn(manifests).map(({ kind }) => kind)).toEqual(['Model', 'Application', 'Application', 'Relation']);
  expect(await policies()).toEqual(['Delete', 'Delete']);

  expect(await refusal(...adopt, '--juju-user', 'mistyped')).toContain('check --juju-user');

  // The first run only stops the agents, with no `stop` hook.
  expect(await hookline(...adopt)).toMatchObject({ code: 3, stdout: expect.stringContaining('is not adopted yet') });
  expect(await policies()).toEqual(['Retain', 'Retain']);
  expect(readFileSync(path('backup.yaml'), 'utf8')).toContain(`model.${model.name}`);
  expect(await agentOf(model, 'db/0')).toMatch(/container-agent +disabled +inactive(?![\s\S]*ran-stop)/);
  expect(await layoutOf(model)).toEqual(layout);

  // At the last moment, it is undone.
  const final = parsed(await dumpNow(model));
  expect(unitsOf(final).map((unit) => unit['charm-state'][markKey].split('-').at(-1))).toEqual(['1', '2', '1']);
  const upToFirstPod = await sessionOf(model, (write, send) =>
    write.startsWith('remove Pod') ? Promise.reject(new Killed()) : send(),
  );
  await expect(adoptModel(upToFirstPod, final, options)).rejects.toThrow(Killed);
  await killedAtEachStep(model, (session) => undoAdoption(session, options));
  await until(async () => expect(await layoutOf(model)).toEqual(layout));
  expect([await model.state(), await model.find(resources.models, model.name)]).toEqual([[], undefined]);
  expect(await agentOf(model, 'db/0')).toMatch(/container-agent +enabled +active/);

  // The agents have run since that dump, so it is not taken again.
  const first = await killedAtEachStep(model, (session) => adoptModel(session, final, options));
  expect(first.outcome).toBe('agents-stopped');
  expect(await model.podUids()).toEqual(jujuPods);
  const untouched = (await model.list(pods)).map((pod) => [
    isPodReady(pod),
    pod.status?.containerStatuses?.[0].restartCount,
  ]);
  expect(untouched).toEqual(jujuUnits.map(() => [true, 0]));
  expect(model.calls).toEqual([]);

  // db/1 had committed once more.
  const last = await dumpNow(model);
  last.relations.relations[0].endpoints.endpoints[0]['unit-settings']['db/1'].late = 'yes';
  writeFileSync(path('dump.yaml'), toYaml(last));
  // web/0 fails again, and so is never ready, until the adoption has gone on without it.
  const mend = model.on('web/0', 'config-changed', 'exit 1');
  const second = await killedAtEachStep(
    model,
    (session) => adoptModel(session, parsed(last), options),
    async (write) => {
      if (write.startsWith('remove ConfigMap')) mend();
      if (!write.startsWith('remove Pod')) return;
      const others = (await model.list(pods)).filter(({ metadata }) => !write.endsWith(metadata.name));
      expect(others.map(isPodReady)).toEqual([true, true]);
      expect(await refusal('adopt', '-n', model.name, '--undo')).toContain('cannot be undone');
    },
  );
  expect(second.steps.filter((step) => step.startsWith('remove Pod'))).toEqual(
    ['db-0', 'db-1', 'web-0'].map((pod) => `remove Pod ${pod}`),
  );
  await model.ready();

  const isNoRetry = (hook: string, index: number, all: string[]) =>
    hook !== 'config-changed' || all[index - 1] !== hook;
  const replaced = ['upgrade-charm', 'config-changed', 'start'];
  expect(jujuUnits.map((unit) => model.hooks(unit).filter(isNoRetry))).toEqual([
    [...replaced, 'replicas-relation-changed db/1'],
    [...replaced, 'leader-settings-changed'],
    [
      ...replaced,
      ...['secret-changed', 'secret-changed'],
      ...['db-relation-changed', 'db-relation-changed db/0', 'db-relation-changed db/1'],
    ],
  ]);
  const seen = async (unit: string, commands: string[]) =>
    (await model.exec(unit, commands.map((command) => `echo $({ ${command}; } 2>&1)`).join('\n'))).split('\n');
  const ofLeader = {
    'echo $JUJU_MODEL_UUID': modelUuid,
    'cat /data/file': 'rows of db/0',
    'cat .juju-charm': 'local:db-3',
    'is-leader': 'True',
    'leader-get primary': 'db/0',
    'state-get --format json': '{"stored.count":"40"}',
    'config-get --format json': '{"admin-password":"in-config","mode":"no","size":7}',
    'storage-list': 'data/2',
    'opened-ports': '5432/tcp',
    'relation-ids db': 'db:4',
    'relation-get -r 1 late db/1': 'yes',
    'relation-get -r 1 --app cluster db': '1e3',
    'secret-get --label client --peek --format json': '{"password":"second-client"}',
  };
  expect(await seen('db/0', Object.keys(ofLeader))).toEqual(Object.values(ofLeader));
  const ofClient = {
    'cat $(resource-get theme)': 'dark',
    'relation-list -r 4': 'db/0 db/1',
    'relation-get -r 4 --app ca db | grep -c line': '600',
    'secret-get --label db-login --format json': '{"password":"first-client"}',
    [`secret-get secret://${modelUuid}/${secretIds.key} key`]: 'key-of-one',
    'secret-get $(config-get login) password': 'first-login',
    'secret-get $(config-get login) --refresh password': 'second-login',
  };
  expect(await seen('web/0', Object.keys(ofClient))).toEqual(Object.values(ofClient));

  // Juju is detached.
  const steps = await printed(...adopt);
  expect(steps).toContain(`juju destroy-model ${model.name} --force`);
  await expect(model.remove(statefulSets, 'db', { as: jujuUser(model) })).rejects.toThrow('Hookline has adopted model');
  const left = (await layoutOf(model)).filter(({ labels }) => labels?.['app.kubernetes.io/managed-by'] === 'juju');
  expect([left, await model.find(resources.clusterRoles, `${model.name}-web`)]).toEqual([[], undefined]);
  expect((await model.get(namespaces, model.name)).metadata.annotations).toEqual({ 'model.juju.is/id': modelUuid });
  expect(`${manifests}${steps}${readFileSync(path('backup.yaml'))}`).not.toContain(token);

  await letJujuIn(kube, model.name);
  expect(await printed(...adopt)).toContain('do not destroy it there');

  // The objects are the operator's alone.
  expect((await model.get(statefulSets, 'db')).spec?.updateStrategy?.rollingUpdate?.partition).toBe(0);
  await model.exec('db/0', 'close-port 5432; open-port 6432');
  await until(async () =>
    expect((await model.get(services, 'db')).spec).toMatchObject({ clusterIP: address, ports: [{ port: 6432 }] }),
  );
});
