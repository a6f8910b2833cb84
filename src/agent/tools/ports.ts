import { counts } from '../../protocol/limits.ts';
import type { HookContext } from './context.ts';
import { type Arguments, type Flags, quote, UsageError } from './flags.ts';
import { ignoredFormatFlag, type Tools } from './tool.ts';

const usage = 'PORT[/tcp|/udp]|icmp';
const flags: Flags = { ...ignoredFormatFlag, endpoints: 'string' };

function parsePort(args: Arguments): string {
  const [word] = args.atMost(1);
  if (word === undefined) throw new UsageError('no port or range specified');
  if (word.toLowerCase() === 'icmp') return 'icmp';
  const [, from, to = from, protocol = 'tcp'] = /^(\d+)(?:-(\d+))?(?:\/(.*))?$/.exec(word.toLowerCase()) ?? [];
  if (from === undefined) throw new UsageError(`invalid port ${quote(word)}, expected ${usage}`);
  if (protocol === 'icmp') throw new UsageError(`protocol "icmp" doesn't support any ports; got ${quote(from)}`);
  if (protocol !== 'tcp' && protocol !== 'udp') {
    throw new UsageError(`invalid protocol ${quote(protocol)}, expected "tcp", "udp", or "icmp"`);
  }
  const port = Number(from);
  if (port < 1 || port > 65535)
    throw new UsageError(`port range bounds must be between 1 and 65535, got ${from}-${to}`);
  if (port !== Number(to)) throw new Error('port ranges are not supported for k8s applications');
  return `${port}/${protocol}`;
}

/** Empty means all of them. */
function parseEndpoints(args: Arguments, { snapshot }: HookContext): string[] {
  const endpoints = (args.string('endpoints') ?? '').split(',').map((name) => name.trim());
  const unknown = endpoints.find((name) => name && name !== 'juju-info' && !snapshot.bindings.includes(name));
  if (unknown) throw new Error(`endpoint ${quote(unknown)} not found`);
  return endpoints.filter(Boolean);
}

function byProtocolThenNumber(a: string, b: string): number {
  const protocol = (port: string) => port.slice(port.indexOf('/') + 1);
  if (protocol(a) === protocol(b)) return Number.parseInt(a, 10) - Number.parseInt(b, 10);
  return protocol(a) < protocol(b) ? -1 : 1;
}

export const portTools: Tools = {
  'open-port': {
    usage,
    flags,
    run(args, context) {
      const [port, endpoints] = [parsePort(args), parseEndpoints(args, context)];
      const open = context.ports.get(port);
      if (!open && context.ports.size >= counts.ports) throw new Error(`a unit may open at most ${counts.ports} ports`);
      const forAll = endpoints.length === 0 || open?.length === 0;
      context.ports.set(port, forAll ? [] : [...new Set([...(open ?? []), ...endpoints])].sort());
    },
  },

  'close-port': {
    usage,
    flags,
    run(args, context) {
      const [port, endpoints] = [parsePort(args), parseEndpoints(args, context)];
      const open = context.ports.get(port);
      if (!open) return;
      const left = (open.length > 0 ? open : context.snapshot.bindings).filter((name) => !endpoints.includes(name));
      if (endpoints.length === 0 || left.length === 0) context.ports.delete(port);
      else context.ports.set(port, left.sort());
    },
  },

  'opened-ports': {
    usage: '',
    flags: { endpoints: 'boolean' },
    prints: 'smart',
    run(args, { ports }) {
      args.atMost(0);
      const sorted = [...ports.keys()].sort(byProtocolThenNumber);
      return args.boolean('endpoints')
        ? sorted.map((port) => `${port} (${ports.get(port)?.join(', ') || '*'})`)
        : sorted;
    },
  },
};
