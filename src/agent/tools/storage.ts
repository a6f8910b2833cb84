import type { Snapshot } from '../../protocol/job.ts';
import { quote, UsageError } from './flags.ts';
import type { Tools } from './tool.ts';

function whyAbsent(id: string, { pendingStorage }: Snapshot): string {
  if (pendingStorage?.includes(id)) return 'storage not provisioned';
  return /^[^/]+\/\d+$/.test(id) ? 'storage not found' : `invalid storage ID ${quote(id)}`;
}

function parseDirective(word: string): [store: string, count: number] {
  const [, store, count = 1] = /^([a-z][a-z0-9-]{0,255})(?:=([1-9]\d{0,8}))?$/.exec(word) ?? [];
  if (store === undefined) throw new UsageError(`expected STORAGE[=COUNT], got ${quote(word)}`);
  return [store, Number(count)];
}

export const storageTools: Tools = {
  'storage-list': {
    usage: '[STORAGE]',
    prints: 'smart',
    run(args, { snapshot }) {
      const [name] = args.atMost(1);
      const ids = [...snapshot.storage.map(({ id }) => id), ...(snapshot.pendingStorage ?? [])];
      return ids.filter((id) => !name || id.startsWith(`${name}/`));
    },
  },

  'storage-get': {
    usage: '[kind|location]',
    flags: { s: 'string' },
    prints: 'smart',
    run(args, { snapshot, env }) {
      const [key] = args.atMost(1);
      const id = args.string('s') ?? env.JUJU_STORAGE_ID;
      if (!id) throw new UsageError('no storage instance specified');
      const storage = snapshot.storage.find((each) => each.id === id);
      if (!storage) throw new UsageError(`invalid value ${quote(id)} for option -s: ${whyAbsent(id, snapshot)}`);
      const attributes = new Map(Object.entries({ kind: 'filesystem', location: storage.location }));
      if (key && !attributes.has(key)) throw new Error(`invalid storage attribute ${quote(key)}`);
      return key ? attributes.get(key) : attributes;
    },
  },

  'storage-add': {
    usage: 'STORAGE[=COUNT]...',
    run({ positional }, { addedStorage, services }) {
      if (positional.length === 0) throw new UsageError('storage add requires a storage directive');
      addedStorage.push(...positional.map(parseDirective));
      services.log.agent('WARNING', `storage-add ${positional.join(' ')} brings no volume: a pod's volumes are fixed`);
    },
  },
};
