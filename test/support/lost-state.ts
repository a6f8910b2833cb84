// A person's slips in the state namespace.
import { expect } from 'vitest';
import type { Secret } from '../../src/api/kubernetes.ts';
import { labels } from '../../src/api/names.ts';
import { isConflict } from '../../src/kube/errors.ts';
import { secrets } from '../../src/kube/resources.ts';
import { kube } from './cluster.ts';
import type { TestModel } from './model.ts';

interface Options {
  stateNamespace?: string;
  /** Leave each Secret there, with nothing readable in it. */
  damage?: boolean;
}

async function spoil({ metadata, data = {} }: Secret, damage: boolean): Promise<void> {
  const { resourceVersion } = metadata;
  if (!damage) return kube.remove(secrets, metadata, { resourceVersion });
  const garbled = Object.fromEntries(Object.keys(data).map((key) => [key, btoa('{"cut sho')]));
  await kube.patch(secrets, metadata, { metadata: { resourceVersion }, data: garbled });
}

/** Deletes the model's ledgers or values whose names match. Gives a function that puts them back as they were. */
export async function loseState(
  model: TestModel,
  names: RegExp,
  { stateNamespace: namespace = 'hookline-state', damage = false }: Options = {},
): Promise<() => Promise<void>> {
  const all = await kube.list(secrets, { namespace, labelSelector: `${labels.model}=${model.name}` });
  const lose = async (secret: Secret): Promise<Secret> => {
    try {
      await spoil(secret, damage);
      return secret;
    } catch (error) {
      // The operator has written it since, and the copy must be of its last version.
      const latest = isConflict(error) && (await kube.get(secrets, secret.metadata));
      if (!latest) throw error;
      return lose(latest);
    }
  };
  const lost = await Promise.all(all.filter(({ metadata }) => names.test(metadata.name)).map(lose));
  expect(lost, `Secrets named like ${names}`).not.toEqual([]);
  return async () => {
    for (const { metadata, type, data, immutable } of lost) {
      const { name, labels, annotations } = metadata;
      if (damage) await kube.patch(secrets, metadata, { data });
      else await kube.create(secrets, { metadata: { name, namespace, labels, annotations }, type, data, immutable });
    }
  };
}
