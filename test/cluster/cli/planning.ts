// For tests that compare a plan with what then happens.
import { folderOf } from '../../cli/hookline.ts';
import { succeed } from '../../support/cluster.ts';
import type { TestModel } from '../../support/model.ts';

const listOf = (items: object[]) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

export const fileOf = (...items: object[]) => folderOf({ 'change.json': listOf(items) })('change.json');

export const kubectlApply = (...items: object[]) => succeed('kubectl', ['apply', '-f', '-'], listOf(items));

/** In the shape of a plan's `units`. */
export async function whatHappened(model: TestModel, podsBefore: Record<string, string | undefined>) {
  const podsNow = await model.podUids();
  return Object.keys({ ...podsBefore, ...podsNow })
    .sort()
    .map((name) => {
      const [unit, was, is] = [name.replace('-', '/'), podsBefore[name], podsNow[name]];
      const pod = was === is ? undefined : was ? (is ? 'restarted' : 'deleted') : 'created';
      return { model: model.name, unit, pod, hooks: model.hooks(unit) };
    })
    .filter(({ pod, hooks }) => pod || hooks.length > 0);
}
