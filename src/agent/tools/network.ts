import { quote, UsageError } from './flags.ts';
import { optionalRelation, relationFlag } from './relations.ts';
import type { Tools } from './tool.ts';

const subnetOf = (address: string): string => `${address}/${address.includes(':') ? 128 : 32}`;

/** Outside JSON, Juju also prints each field under its old name. */
function bindAddress(value: string, withOldNames: boolean): object {
  return {
    'mac-address': '',
    'interface-name': '',
    addresses: [{ hostname: '', value, cidr: '', ...(withOldNames && { address: value }) }],
    ...(withOldNames && { macaddress: '', interfacename: '' }),
  };
}

export const networkTools: Tools = {
  'network-get': {
    usage: 'BINDING',
    flags: {
      ...relationFlag,
      'bind-address': 'boolean',
      'ingress-address': 'boolean',
      'egress-subnets': 'boolean',
      'primary-address': 'boolean',
    },
    prints: 'smart',
    run(args, context) {
      // Every relation has the same addresses, but one that is gone is still an error.
      optionalRelation(args, context);
      const [binding] = args.atMost(1);
      if (binding === undefined) throw new UsageError('no arguments specified');
      if (binding === '') throw new UsageError('no binding name specified');
      const { snapshot, pod } = context;
      if (binding !== 'juju-info' && !snapshot.bindings.includes(binding)) {
        throw new Error(`no network config found for binding ${quote(binding)}`);
      }
      const ingress = snapshot.ingressAddress || pod.address;
      const egress = [subnetOf(ingress)];
      const fields = { 'bind-address': pod.address, 'ingress-address': ingress, 'egress-subnets': egress };
      const asked = Object.entries(fields).filter(([flag]) => args.boolean(flag));
      if (args.boolean('primary-address')) {
        if (asked.length > 0) throw new Error('--primary-address must be the only flag specified');
        return pod.address;
      }
      if (asked.length > 0) return asked.length === 1 ? asked[0]?.[1] : Object.fromEntries(asked);
      return {
        'bind-addresses': [bindAddress(pod.address, args.string('format') !== 'json')],
        'egress-subnets': egress,
        'ingress-addresses': [ingress],
      };
    },
  },

  'unit-get': {
    usage: 'private-address|public-address',
    prints: 'smart',
    run(args, { snapshot, pod }) {
      const [setting] = args.atMost(1);
      if (setting === undefined) throw new UsageError('no setting specified');
      if (setting === 'private-address') return pod.address;
      if (setting !== 'public-address') throw new UsageError(`unknown setting ${quote(setting)}`);
      if (!snapshot.publicAddress) throw new Error('public address not found');
      return snapshot.publicAddress;
    },
  },
};
