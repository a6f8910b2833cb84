import { limits } from '../../protocol/limits.ts';
import { quote, UsageError } from './flags.ts';
import { readSettings } from './input.ts';
import { checkSize, type Tools } from './tool.ts';

export const stateTools: Tools = {
  'state-get': {
    usage: '[KEY|-]',
    flags: { strict: 'boolean' },
    prints: 'smart',
    run(args, { state }) {
      const [key] = args.atMost(1);
      if (!key || key === '-') return state.all();
      const value = state.get(key);
      if (value === undefined && args.boolean('strict')) throw new Error(`${quote(key)} not found`);
      return value ?? '';
    },
  },

  'state-set': {
    usage: '[KEY=VALUE...]',
    flags: { file: 'string' },
    async run(args, { state }, call) {
      const changes = [...(await readSettings(args, call))];
      for (const [key, value] of changes) {
        checkSize('a state key', Buffer.byteLength(key), limits.stateKey);
        checkSize(`the state value of ${quote(key)}`, Buffer.byteLength(value), limits.stateValue);
      }
      checkSize("the unit's state", state.bytes + state.growth(changes), limits.state);
      state.apply(changes);
    },
  },

  'state-delete': {
    usage: 'KEY',
    run(args, { state }) {
      const [key] = args.atMost(1);
      if (key === undefined) throw new UsageError('no key specified');
      state.apply([[key, null]]);
    },
  },
};
