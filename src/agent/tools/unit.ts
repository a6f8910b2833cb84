/** The tools for what a unit is given (config, resources, credentials), and its log. */
import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { messageOf } from '../../api/text.ts';
import type { Level } from '../log.ts';
import { ownValue } from './context.ts';
import { quote, UsageError } from './flags.ts';
import { ignoredFormatFlag, type Tools } from './tool.ts';

const levels: Level[] = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

export const unitTools: Tools = {
  'config-get': {
    usage: '[KEY]',
    flags: { 'a|all': 'boolean' },
    prints: 'smart',
    run(args, { snapshot }) {
      const [key] = args.atMost(1);
      if (key && args.boolean('a')) throw new UsageError(`cannot use argument --all together with key ${quote(key)}`);
      if (key) return ownValue(snapshot.config, key);
      return new Map(Object.entries(snapshot.config).filter(([, value]) => value !== null || args.boolean('a')));
    },
  },

  'juju-log': {
    usage: 'MESSAGE...',
    flags: { ...ignoredFormatFlag, 'l|log-level': 'string', debug: 'boolean' },
    run(args, { services }) {
      if (args.positional.length === 0) throw new UsageError('no message specified');
      const asked = args.boolean('debug') ? 'DEBUG' : args.string('l')?.toUpperCase();
      const level = asked === 'WARN' ? 'WARNING' : levels.find((each) => each === asked);
      services.log.charm(level ?? 'INFO', 'juju-log', args.positional.join(' '));
    },
  },

  'resource-get': {
    usage: 'RESOURCE',
    async run(args, { snapshot, services }) {
      const [name] = args.atMost(1);
      if (!name) throw new UsageError('missing required resource name');
      try {
        const resource = ownValue(snapshot.resources, name);
        if (!resource) throw new Error(`resource ${quote(name)} not found; set it in the Application's spec.resources`);
        return await services.fetchResource(name, resource);
      } catch (error) {
        throw new Error(`could not download resource: ${messageOf(error)}`, { cause: error });
      }
    },
  },

  'credential-get': {
    usage: '',
    prints: 'smart',
    run(args, { snapshot, pod }) {
      args.atMost(0);
      if (!snapshot.trusted) {
        throw new Error("cannot access cloud credentials: permission denied; set the Application's spec.trust");
      }
      const read = (name: string) => readFileSync(join(pod.serviceAccountDir, name), 'utf8');
      const { KUBERNETES_SERVICE_HOST: host = 'kubernetes.default.svc', KUBERNETES_SERVICE_PORT: port = '443' } =
        pod.env;
      return {
        type: 'kubernetes',
        name: 'kubernetes',
        endpoint: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
        cacertificates: [read('ca.crt')],
        credential: { 'auth-type': 'oauth2', attrs: { Token: read('token').trim() } },
      };
    },
  },

  'juju-reboot': {
    usage: '',
    flags: { now: 'boolean' },
    run() {
      throw new Error('juju-reboot is not supported on Kubernetes');
    },
  },
};
