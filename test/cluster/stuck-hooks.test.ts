// Hooks that are killed or hang, and agents that cannot do their work.
import { expect } from 'vitest';
import { applications } from '../../src/kube/resources.ts';
import { kubectl, until } from '../support/cluster.ts';
import { test, web } from '../support/model.ts';

test.concurrent('a hook that is killed, alone or with its container, has failed and waits its turn', async ({
  newModel,
}) => {
  const model = await newModel({ retryHooks: false });
  const deaths = ['kill -KILL $$', 'kill -KILL $PPID $$'];
  model.on('web', 'config-changed', () => deaths.shift());
  await model.apply(model.application('web', web));
  const retry = () => kubectl('annotate', 'cunit/web-0', 'hookline.dev/resolve=retry', '-n', model.name);

  for (const cause of ['killed by SIGKILL', 'its container died']) {
    const message = `hook failed: "config-changed" (${cause})`;
    await model.reaches(applications, 'web', { kind: 'stalled', reason: 'HookFailed', message });
    await until(async () => expect((await model.unit('web/0'))?.history?.at(-1)).toMatchObject({ cause }));
    await retry();
  }
  await model.ready();
  expect(model.hooks('web/0').slice(3)).toEqual(['config-changed', 'config-changed', 'config-changed', 'start']);
});
