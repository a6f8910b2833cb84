/** Runs a command in a unit's hook context, through `juju-exec` in its charm container. */
import type { Writable } from 'node:stream';
import { ifAllowed } from '../../kube/errors.ts';
import { pods } from '../../kube/resources.ts';
import { jujuName } from '../../views/names.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { findUnit, type Session } from '../cluster/session.ts';

export interface ExecRequest {
  command: string[];
  /** Run it as in a hook of this relation, and about this remote unit. */
  relation?: string;
  remoteUnit?: string;
}

/** Gives the command's exit code. */
export async function execInUnit(
  session: Session,
  name: string,
  { command, relation, remoteUnit }: ExecRequest,
  streams: { stdout: Writable; stderr: Writable },
): Promise<number> {
  const unit = await findUnit(session, name);
  const containers = await ifAllowed(
    session.kube.get(pods, unit.metadata).then((pod) => pod?.status?.containerStatuses ?? []),
  );
  if (containers && !containers.some(({ name, state }) => name === 'charm' && state?.running)) {
    throw new Obstacle('podNotRunning', `cannot run a command on ${jujuName(unit)}: its pod is not running`, {
      unit: jujuName(unit),
    });
  }
  const flags = [
    ...['--unit', jujuName(unit)],
    ...(relation ? ['--relation', relation] : []),
    ...(remoteUnit ? ['--remote-unit', remoteUnit] : []),
  ];
  const words = ['/usr/bin/juju-exec', ...flags, '--', ...command];
  return session.kube.exec(unit.metadata, 'charm', words, streams);
}
