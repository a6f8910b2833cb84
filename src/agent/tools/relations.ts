import type { RelationSnapshot } from '../../protocol/job.ts';
import { limits } from '../../protocol/limits.ts';
import { emptyDeletes } from './bag.ts';
import { applicationOf, type HookContext } from './context.ts';
import { type Arguments, type Flags, quote, UsageError } from './flags.ts';
import { readSettings } from './input.ts';
import { checkSize, ignoredFormatFlag, type Tools } from './tool.ts';

export const relationFlag: Flags = { 'r|relation': 'string' };

export const isApplicationName = (name: string): boolean => /^[a-z][a-z0-9-]*$/.test(name);
export const isUnitName = (name: string): boolean => /^[a-z][a-z0-9-]*\/(0|[1-9]\d*)$/.test(name);

/** The relation that `-r` names, or else the hook's own. */
export function optionalRelation(args: Arguments, context: HookContext): RelationSnapshot | undefined {
  const reference = args.string('r') ?? (context.env.JUJU_RELATION_ID || undefined);
  if (reference === undefined) return undefined;
  const invalid = (reason: string) => new UsageError(`invalid value ${quote(reference)} for option -r: ${reason}`);
  const id = reference.slice(reference.lastIndexOf(':') + 1);
  if (!/^-?\d+$/.test(id)) throw invalid('invalid relation id');
  const relation = context.snapshot.relations.find((each) => each.id === Number(id));
  if (!relation) throw invalid('relation not found');
  return relation;
}

export function requiredRelation(args: Arguments, context: HookContext): RelationSnapshot {
  const relation = optionalRelation(args, context);
  if (!relation) throw new UsageError('no relation id specified');
  return relation;
}

/** Whose databag `relation-get` means. */
function bagOwner(named: string | undefined, wantsApplication: boolean, { env }: HookContext): string {
  if (named === undefined) {
    const owner = (!wantsApplication && env.JUJU_REMOTE_UNIT) || env.JUJU_REMOTE_APP;
    if (!owner) throw new UsageError('no unit or application specified');
    return owner;
  }
  if (isUnitName(named)) return wantsApplication ? applicationOf(named) : named;
  if (!isApplicationName(named)) throw new UsageError(`invalid unit name ${quote(named)}`);
  if (!wantsApplication) throw new UsageError(`expected unit name, got application name ${quote(named)}`);
  return named;
}

async function checkReadable(relation: RelationSnapshot, owner: string, context: HookContext): Promise<void> {
  if (owner === context.application && !relation.peer) return context.requireLeader('permission denied');
  if (relation.lost?.includes(owner)) throw new Error(`cannot read the databag of ${owner} while its ledger is lost`);
  if (Object.hasOwn(relation.bags, owner) || owner === relation.remoteApp || relation.members.includes(owner)) return;
  if (![relation.remoteApp, context.application].includes(applicationOf(owner))) throw new Error('permission denied');
  const where = quote(`${relation.endpoint}:${relation.id}`);
  throw new Error(`cannot read settings for unit ${quote(owner)} in relation ${where}: settings not found`);
}

export const relationTools: Tools = {
  'relation-ids': {
    usage: '[ENDPOINT]',
    prints: 'smart',
    run(args, { env, snapshot }) {
      const [endpoint = env.JUJU_RELATION] = args.atMost(1);
      if (!endpoint) throw new UsageError('no endpoint name specified');
      return snapshot.relations
        .filter((relation) => relation.listed && relation.endpoint === endpoint)
        .map((relation) => `${endpoint}:${relation.id}`)
        .sort();
    },
  },

  'relation-list': {
    usage: '',
    flags: { ...relationFlag, app: 'boolean' },
    prints: 'smart',
    run(args, context) {
      const relation = requiredRelation(args, context);
      args.atMost(0);
      return args.boolean('app') ? relation.remoteApp : relation.members;
    },
  },

  'relation-get': {
    usage: '[KEY|-] [UNIT|APPLICATION]',
    flags: { ...relationFlag, app: 'boolean' },
    prints: 'smart',
    async run(args, context) {
      const relation = requiredRelation(args, context);
      const [key, named] = args.atMost(2);
      const owner = bagOwner(named, args.boolean('app'), context);
      await checkReadable(relation, owner, context);
      const bag = context.bag(relation, owner);
      return key && key !== '-' ? bag.get(key) : bag.all();
    },
  },

  'relation-set': {
    usage: '[KEY=VALUE...]',
    flags: { ...relationFlag, ...ignoredFormatFlag, app: 'boolean', file: 'string' },
    async run(args, context, call) {
      const relation = requiredRelation(args, context);
      const changes = emptyDeletes(await readSettings(args, call));
      if (args.boolean('app')) await context.requireLeader('cannot write relation settings');
      const owner = args.boolean('app') ? context.application : context.snapshot.unit;
      const bag = context.bag(relation, owner);
      const total = context.snapshot.relations.reduce((sum, each) => sum + context.bag(each, owner).bytes, 0);
      const growth = bag.growth(changes);
      if (growth > 0) checkSize(`the databags of ${owner}`, total + growth, limits.databags);
      bag.apply(changes);
    },
  },

  'relation-model-get': {
    usage: '',
    flags: relationFlag,
    prints: 'smart',
    run(args, context) {
      const relation = requiredRelation(args, context);
      args.atMost(0);
      return { uuid: relation.remoteModelUuid };
    },
  },
};
