import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { credentialsDir, jujuRoot, pebbleSocket, sharedRoot, unitTag } from '../protocol/layout.ts';

/** What the agent knows of the pod that it runs in. */
export interface Pod {
  unit: string;
  address: string;
  /** The container's own environment. */
  env: NodeJS.ProcessEnv;
  /** By workload container. */
  pebbleSockets: Map<string, string>;
  credentialsDir: string;
  serviceAccountDir: string;
  shim: string;
  warmStartArchive: string;
  socket: string;
  toolsDir: string;
  charmDir: string;
  resourcesDir: string;
  /** The agent's own files. They last as long as the pod. */
  stateDir: string;
}

/** A pod passes no arguments. They move the paths, so that the agent can run outside one. */
export function describePod(env: NodeJS.ProcessEnv, args: string[]): Pod {
  const { values } = parseArgs({
    args,
    options: {
      'juju-root': { type: 'string', default: jujuRoot },
      'shared-root': { type: 'string', default: sharedRoot },
      credentials: { type: 'string', default: credentialsDir },
      'service-account': { type: 'string', default: '/var/run/secrets/kubernetes.io/serviceaccount' },
    },
  });
  const { 'juju-root': juju, 'shared-root': shared } = values;
  const name = /^(.+)-(\d+)$/.exec(env.POD_NAME ?? '');
  if (!name) throw new Error(`cannot tell the unit from POD_NAME "${env.POD_NAME ?? ''}": it must be APPLICATION-N`);
  const unit = `${name[1]}/${name[2]}`;
  const home = join(juju, 'agents', unitTag(unit));
  const containers = (env.JUJU_CONTAINER_NAMES ?? '').split(',').filter(Boolean);
  return {
    unit,
    address: env.POD_IP ?? '',
    env,
    pebbleSockets: new Map(containers.map((each) => [each, shared + pebbleSocket(each).slice(sharedRoot.length)])),
    credentialsDir: values.credentials,
    serviceAccountDir: values['service-account'],
    shim: join(shared, 'bin', 'hookline-shim'),
    warmStartArchive: join(shared, 'bin', 'warm-start.zip'),
    socket: join(juju, 'agent.socket'),
    toolsDir: join(juju, 'tools', unitTag(unit)),
    charmDir: join(home, 'charm'),
    resourcesDir: join(home, 'resources'),
    stateDir: join(home, 'state'),
  };
}

/** Safe to repeat, as it is after a restart of the container. */
export function preparePod(pod: Pod, commands: Iterable<string>): void {
  mkdirSync(pod.stateDir, { recursive: true });
  rmSync(pod.socket, { force: true });
  rmSync(pod.toolsDir, { recursive: true, force: true });
  mkdirSync(pod.toolsDir, { recursive: true });
  for (const command of commands) symlinkSync(pod.shim, join(pod.toolsDir, command));
}
