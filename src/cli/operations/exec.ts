/** Runs a command in a unit's hook context, through `juju-exec` in its charm container. */
import type { Writable } from 'node:stream';
import { shellQuote } from '../../api/text.ts';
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
  /** Run it as Juju runs the task of `juju exec`, which is an action to the charm. */
  taskId?: string;
}

/** The command as one script, after the variables of its task. `juju-exec` takes a single word as a script already. */
function asTask(id: string, command: string[]): string {
  const variables = `JUJU_ACTION_NAME=juju-exec JUJU_ACTION_UUID=${shellQuote(id)} JUJU_ACTION_TAG=${shellQuote(`action-${id}`)}`;
  return `export ${variables}; ${command.length === 1 ? command[0] : command.map(shellQuote).join(' ')}`;
}

/** Gives the command's exit code. */
export async function execInUnit(
  session: Session,
  name: string,
  { command, relation, remoteUnit, taskId }: ExecRequest,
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
  const words = ['/usr/bin/juju-exec', ...flags, '--', ...(taskId === undefined ? command : [asTask(taskId, command)])];
  return session.kube.exec(unit.metadata, 'charm', words, streams);
}
