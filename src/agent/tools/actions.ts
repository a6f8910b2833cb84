import { limits } from '../../protocol/limits.ts';
import { truncate } from '../text.ts';
import { type ActionResults, type HookContext, ownValue } from './context.ts';
import { quote, UsageError } from './flags.ts';
import { toJson } from './format.ts';
import { checkSize, type Tools } from './tool.ts';

const reservedKeys = ['stdout', 'stdout-encoding', 'stderr', 'stderr-encoding'];
const maxDepth = 100;

function requireAction({ run }: HookContext): Record<string, unknown> {
  if (run.kind !== 'action') throw new Error('not running an action');
  return run.params;
}

function parseResult(word: string): [path: string[], value: string] {
  const at = word.indexOf('=');
  if (at < 0) throw new UsageError(`argument ${quote(word)} must be of the form key...=value`);
  const path = word.slice(0, at).split('.');
  if (path.length > maxDepth) throw new UsageError(`a key may have at most ${maxDepth} parts`);
  for (const key of path) {
    if (!/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(key)) {
      const rule =
        'start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods';
      throw new UsageError(`key ${quote(key)} must ${rule}`);
    }
    if (reservedKeys.includes(key)) throw new UsageError(`cannot set reserved action key ${quote(key)}`);
  }
  return [path, word.slice(at + 1)];
}

/** A later value replaces whatever was in its way, a string or a whole map. */
function setResult(results: ActionResults, [key = '', ...deeper]: string[], value: string): ActionResults {
  if (deeper.length === 0) return results.set(key, value);
  const inner = results.get(key);
  return results.set(key, setResult(inner instanceof Map ? inner : new Map(), deeper, value));
}

export const actionTools: Tools = {
  'action-get': {
    usage: '[KEY[.KEY...]]',
    prints: 'smart',
    run(args, context) {
      const [path] = args.atMost(1);
      let value: unknown = requireAction(context);
      for (const key of path ? path.split('.') : []) {
        const isMap = typeof value === 'object' && value !== null && !Array.isArray(value);
        value = isMap ? ownValue(value as Record<string, unknown>, key) : undefined;
      }
      return value;
    },
  },

  'action-set': {
    usage: 'KEY[.KEY...]=VALUE...',
    run(args, context) {
      const entries = args.positional.map(parseResult);
      requireAction(context);
      const results = structuredClone(context.actionResults);
      for (const [path, value] of entries) setResult(results, path, value);
      checkSize("the action's results", Buffer.byteLength(toJson(results)), limits.actionOutput);
      context.actionResults = results;
    },
  },

  'action-log': {
    usage: 'MESSAGE...',
    run(args, context) {
      if (args.positional.length === 0) throw new UsageError('no message specified');
      requireAction(context);
      context.progress.addActionLog(truncate(args.positional.join(' '), limits.message));
    },
  },

  'action-fail': {
    usage: '[MESSAGE]',
    run(args, context) {
      const [message = 'action failed without reason given, check action for errors'] = args.atMost(1);
      requireAction(context);
      context.actionFailure = truncate(message, limits.message);
    },
  },
};
