import { limits } from '../../protocol/limits.ts';
import { emptyDeletes } from './bag.ts';
import { quote, UsageError } from './flags.ts';
import { uniquePairs } from './input.ts';
import { checkSize, type Tools } from './tool.ts';

const cannotWrite = 'cannot write leadership settings';

export const leadershipTools: Tools = {
  'is-leader': {
    usage: '',
    prints: 'smart',
    run(args, context) {
      args.atMost(0);
      return context.services.isLeader();
    },
  },

  'leader-get': {
    usage: '[KEY|-]',
    prints: 'smart',
    run(args, { leaderSettings }) {
      const [key] = args.atMost(1);
      if (key?.includes('=')) throw new UsageError(`invalid key ${quote(key)}`);
      return key && key !== '-' ? leaderSettings.get(key) : leaderSettings.all();
    },
  },

  'leader-set': {
    usage: 'KEY=VALUE...',
    async run(args, context) {
      const settings = context.leaderSettings;
      const wanted = emptyDeletes(uniquePairs(args.positional));
      await context.requireLeader(`${cannotWrite}: cannot write settings: not the leader`);
      const changes = wanted.filter(([key, value]) => value !== (settings.get(key) ?? null));
      if (changes.length === 0) return;
      checkSize('the leader settings', settings.bytes + settings.growth(changes), limits.leaderSettings);
      const { error } = await context.services.setLeaderSettings(changes);
      if (error !== undefined) throw new Error(error.startsWith(cannotWrite) ? error : `${cannotWrite}: ${error}`);
      settings.apply(changes);
    },
  },
};
