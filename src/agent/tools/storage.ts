import { quote, UsageError } from './flags.ts';
import type { Tools } from './tool.ts';

export const storageTools: Tools = {
  'storage-list': {
    usage: '[STORAGE]',
    prints: 'smart',
    run(args, { snapshot }) {
      const [name] = args.atMost(1);
      return snapshot.storage.map(({ id }) => id).filter((id) => !name || id.startsWith(`${name}/`));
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
      if (!storage) {
        const reason = /^[^/]+\/\d+$/.test(id) ? 'storage not found' : `invalid storage ID ${quote(id)}`;
        throw new UsageError(`invalid value ${quote(id)} for option -s: ${reason}`);
      }
      const attributes = new Map(Object.entries({ kind: 'filesystem', location: storage.location }));
      if (key && !attributes.has(key)) throw new Error(`invalid storage attribute ${quote(key)}`);
      return key ? attributes.get(key) : attributes;
    },
  },

  'storage-add': {
    usage: 'STORAGE[=COUNT]...',
    run({ positional }, { services }) {
      if (positional.length === 0) throw new UsageError('storage add requires a storage directive');
      const bad = positional.find((word) => !/^[a-z][a-z0-9-]*(=[1-9]\d*)?$/.test(word));
      if (bad !== undefined) throw new UsageError(`expected STORAGE[=COUNT], got ${quote(bad)}`);
      // The call succeeds in Juju too, so failing it would break a charm that works there.
      services.log.agent('WARNING', `storage-add ${positional.join(' ')} has no effect: a pod's volumes are fixed`);
    },
  },
};
