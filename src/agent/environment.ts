import { randomBytes } from 'node:crypto';
import type { Job } from '../protocol/job.ts';
import { hookVariables, sharedRoot } from '../protocol/layout.ts';
import type { Pod } from './pod.ts';

const fallbackPath = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** In-cluster API clients need these. Any other `KUBERNETES_*` would come from a Service that a tenant named. */
const apiServerVariable = /^KUBERNETES_(SERVICE(_HOST|_PORT|_PORT_HTTPS)?|PORT(_443_TCP(_ADDR|_PORT|_PROTO)?)?)$/;

/** Juju sets these too, and a charm that reads an unset variable may fail. */
const alwaysEmpty = {
  JUJU_MACHINE_ID: '',
  JUJU_PRINCIPAL_UNIT: '',
  JUJU_AVAILABILITY_ZONE: '',
  JUJU_CHARM_FTP_PROXY: '',
};

/**
 * The variables that every command gets. As in Juju, there is no HOME, and nothing is inherited from the agent, except
 * what the Application's spec names.
 */
export function plainEnvironment(pod: Pod): Record<string, string> {
  const named = pod.env[hookVariables]?.split(',') ?? [];
  const passed = Object.entries(pod.env).filter(([name]) => apiServerVariable.test(name) || named.includes(name));
  return {
    LANG: 'C.UTF-8',
    TERM: 'tmux-256color',
    DEBIAN_FRONTEND: 'noninteractive',
    APT_LISTCHANGES_FRONTEND: 'none',
    ...(Object.fromEntries(passed) as Record<string, string>),
    PATH: `${pod.toolsDir}:${pod.env.PATH || fallbackPath}:${sharedRoot}/bin`,
  };
}

export function hookEnvironment(pod: Pod, { run, env }: Job): Record<string, string> {
  const name = run.kind === 'exec' ? 'run-commands' : run.name;
  return {
    ...alwaysEmpty,
    JUJU_UNIT_NAME: pod.unit,
    JUJU_HOOK_NAME: run.kind === 'hook' ? name : '',
    ...(run.kind !== 'exec' && { JUJU_DISPATCH_PATH: `${run.kind}s/${name}` }),
    ...env,
    ...plainEnvironment(pod),
    CHARM_DIR: pod.charmDir,
    JUJU_CHARM_DIR: pod.charmDir,
    JUJU_CONTEXT_ID: `${pod.unit}-${name}-${randomBytes(8).readBigUInt64BE() >> 1n}`,
    JUJU_AGENT_SOCKET_NETWORK: 'unix',
    JUJU_AGENT_SOCKET_ADDRESS: pod.socket,
  };
}
