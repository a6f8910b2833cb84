// People with one of Kubernetes' own roles in some models, and no other right.
import { writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { kubectl } from './cluster.ts';
import type { TestModel } from './model.ts';

/** Writes the kubeconfig of a new ServiceAccount in the first model. The account has the file's name. */
export async function enrol(kubeconfig: string, role: string, own: TestModel, ...others: TestModel[]): Promise<void> {
  const person = basename(kubeconfig);
  await kubectl('create', 'serviceaccount', person, '-n', own.name);
  const binding = ['create', 'rolebinding', person, `--clusterrole=${role}`, `--serviceaccount=${own.name}:${person}`];
  for (const { name } of [own, ...others]) await kubectl(...binding, '-n', name);
  const config = JSON.parse(await kubectl('config', 'view', '--flatten', '--minify', '-o=json'));
  config.users[0].user = { token: (await kubectl('create', 'token', person, '-n', own.name)).trim() };
  config.contexts[0].context.namespace = own.name;
  writeFileSync(kubeconfig, JSON.stringify(config));
}
