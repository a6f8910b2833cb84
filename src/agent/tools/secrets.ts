import type { OwnedSecret } from '../../protocol/job.ts';
import { unitTag } from '../../protocol/layout.ts';
import type { SecretRead } from '../../protocol/requests.ts';
import { applicationOf, type HookContext, ownValue } from './context.ts';
import { type Arguments, quote, UsageError } from './flags.ts';
import { isApplicationName, isUnitName, optionalRelation, relationFlag, requiredRelation } from './relations.ts';
import { parseLabel, parseOwner, parseSecretFields, parseSecretId, secretFieldFlags } from './secret-arguments.ts';
import type { Tools } from './tool.ts';

const contentUsage = 'KEY[#base64|#file]=VALUE...';

const manages = async (secret: OwnedSecret, context: HookContext): Promise<boolean> =>
  secret.owner === 'unit' || context.services.isLeader();

/** As in Juju, only a leader that has lost its place is refused at once. Others learn at the commit. */
async function refuseDeposedLeader(id: string, context: HookContext): Promise<void> {
  if (context.snapshot.leader && context.secrets.owned(id)?.owner === 'application') await context.requireLeader();
}

function parseLookup(args: Arguments): { id?: string; label?: string } {
  const [uri] = args.positional;
  const label = parseLabel(args);
  if (uri === undefined && !label) throw new UsageError('require either a secret URI or label');
  return { id: uri === undefined ? undefined : parseSecretId(uri), label };
}

function findOwned({ id, label }: { id?: string; label?: string }, { secrets }: HookContext): OwnedSecret | undefined {
  return id ? secrets.owned(id) : secrets.allOwned().find((secret) => secret.label === label);
}

function parseUnit(args: Arguments): string | undefined {
  const unit = args.string('unit') || undefined;
  if (unit && !isUnitName(unit)) throw new UsageError(`unit ${quote(unit)} not valid`);
  return unit;
}

/** Values in base64. */
async function readContent(read: Omit<SecretRead, 'ticket'>, context: HookContext): Promise<Record<string, string>> {
  const { secrets, services } = context;
  const { label, mode } = read;
  const owned = findOwned(read, context);
  if (owned && label && label !== owned.label && (await manages(owned, context)))
    secrets.relabelByReading(owned.id, label);

  const pending = (id: string) => {
    const write = secrets.write(id);
    if (!write?.content || (write.op === 'set' && mode === 'tracked')) return undefined;
    if (mode === 'refresh') secrets.trackPending(id);
    return write.content;
  };
  const content = owned && pending(owned.id);
  if (content) return content;
  const reply = await services.readSecret(owned ? { id: owned.id, mode } : read);
  if ('error' in reply) throw new Error(reply.error);
  return pending(reply.id) ?? reply.content;
}

/** RFC 3339 as Go prints it, without a fraction that is zero. */
const showTime = (time: string | undefined): string | undefined => time?.replace('.000Z', 'Z');

function describe(secret: OwnedSecret): object {
  const access = secret.grants.map(({ application, unit, scope }) => ({
    target: unit ? unitTag(unit) : `application-${application}`,
    scope,
    role: 'view',
  }));
  return {
    revision: secret.revision,
    label: secret.label ?? '',
    owner: secret.owner,
    description: secret.description,
    rotation: secret.rotate,
    expiry: showTime(secret.expiresAt),
    rotates: showTime(secret.rotatesAt),
    access: access.length > 0 ? access : undefined,
  };
}

export const secretTools: Tools = {
  'secret-add': {
    usage: contentUsage,
    flags: secretFieldFlags,
    async run(args, context, call) {
      const owner = parseOwner(args);
      const fields = await parseSecretFields(args, args.positional, call);
      if (!fields.content) throw new UsageError('missing secret value or filename');
      if (owner === 'application') await context.requireLeader();
      return `secret://${context.snapshot.modelUuid}/${context.secrets.add(owner, fields)}\n`;
    },
  },

  'secret-set': {
    usage: `URI [${contentUsage}]`,
    flags: secretFieldFlags,
    async run(args, context, call) {
      const [uri, ...pairs] = args.positional;
      const id = parseSecretId(uri);
      // Checked and then ignored: `ops` says "application" of every secret.
      parseOwner(args);
      const fields = await parseSecretFields(args, pairs, call);
      await refuseDeposedLeader(id, context);
      if (Object.keys(fields).length > 0) context.secrets.set(id, fields);
    },
  },

  'secret-get': {
    usage: '[URI [KEY[#base64]]]',
    flags: { label: 'string', peek: 'boolean', refresh: 'boolean' },
    prints: 'yaml',
    async run(args, context) {
      const lookup = parseLookup(args);
      const [, wanted] = args.atMost(2);
      const modes = (['peek', 'refresh'] as const).filter((flag) => args.boolean(flag));
      if (modes.length > 1) throw new UsageError('specify one of --peek or --refresh but not both');
      const content = await readContent({ ...lookup, mode: modes[0] ?? 'tracked' }, context);
      const decode = (value: string) => Buffer.from(value, 'base64').toString();
      if (!wanted) return new Map(Object.entries(content).map(([key, value]) => [key, decode(value)]));
      const key = wanted.replace(/#base64$/, '');
      const value = ownValue(content, key);
      if (value === undefined) throw new Error(`secret key value ${quote(key)} not found`);
      return key === wanted ? decode(value) : value;
    },
  },

  'secret-info-get': {
    usage: '[URI]',
    flags: { label: 'string' },
    prints: 'yaml',
    async run(args, context) {
      const lookup = parseLookup(args);
      args.atMost(1);
      if (lookup.id && lookup.label) throw new UsageError('specify either a secret URI or label but not both');
      const secret = findOwned(lookup, context);
      if (secret && (await manages(secret, context))) return { [secret.id]: describe(secret) };
      throw new Error(`secret ${quote(lookup.id ?? lookup.label ?? '')} not found`);
    },
  },

  'secret-ids': {
    usage: '',
    prints: 'smart',
    async run(args, context) {
      args.atMost(0);
      const ids: string[] = [];
      for (const secret of context.secrets.allOwned()) if (await manages(secret, context)) ids.push(secret.id);
      return ids.length > 0 ? ids.sort() : null;
    },
  },

  'secret-grant': {
    usage: 'URI',
    flags: { ...relationFlag, unit: 'string' },
    async run(args, context) {
      const id = parseSecretId(args.atMost(1)[0]);
      const relation = requiredRelation(args, context);
      const unit = parseUnit(args);
      if (unit && applicationOf(unit) !== relation.remoteApp) {
        throw new UsageError(
          `cannot specify unit ${quote(unit)} in relation to application ${quote(relation.remoteApp)}`,
        );
      }
      await refuseDeposedLeader(id, context);
      const secret = context.secrets.owned(id);
      if (!secret || !(await manages(secret, context))) throw new Error(`secret ${quote(id)} not found`);
      context.secrets.grant(id, relation.id, unit);
    },
  },

  'secret-revoke': {
    usage: 'URI',
    flags: { ...relationFlag, 'app|application': 'string', unit: 'string' },
    async run(args, context) {
      const id = parseSecretId(args.atMost(1)[0]);
      const [application, unit] = [args.string('app') || undefined, parseUnit(args)];
      if (application && !isApplicationName(application))
        throw new UsageError(`application ${quote(application)} not valid`);
      if (application && unit) throw new UsageError('specify only one of application or unit');
      if (application && args.string('r')) throw new UsageError('do not specify both relation and app');
      // The hook's own relation is a default only when nobody is named.
      const relation = args.string('r') || !(application || unit) ? optionalRelation(args, context) : undefined;
      if (!relation && !application && !unit) throw new UsageError('missing relation or application or unit');
      await refuseDeposedLeader(id, context);
      context.secrets.revoke({ id, relation: relation?.id, application, unit });
    },
  },

  'secret-remove': {
    usage: 'URI',
    flags: { revision: 'string' },
    async run(args, context) {
      const id = parseSecretId(args.atMost(1)[0]);
      const revision = args.string('revision') ?? '0';
      if (!/^\d{1,15}$/.test(revision)) {
        throw new UsageError(`invalid value ${quote(revision)} for option --revision: expected a number`);
      }
      await refuseDeposedLeader(id, context);
      context.secrets.remove(id, Number(revision) || undefined);
    },
  },
};
