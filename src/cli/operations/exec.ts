/** Runs a command in a unit's hook context, through `juju-exec` in its charm container. */
import { shellQuote } from '../../api/text.ts';
import type { Unit } from '../../api/unit.ts';
import { ifAllowed } from '../../kube/errors.ts';
import type { ExecStreams } from '../../kube/exec.ts';
import { pods } from '../../kube/resources.ts';
import { jujuName } from '../../views/names.ts';
import { attach } from '../cluster/attach.ts';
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
export function asTask(id: string, command: string[]): string {
  const variables = `JUJU_ACTION_NAME=juju-exec JUJU_ACTION_UUID=${shellQuote(id)} JUJU_ACTION_TAG=${shellQuote(`action-${id}`)}`;
  return `export ${variables}; ${command.length === 1 ? command[0] : command.map(shellQuote).join(' ')}`;
}

export async function findRunningUnit(session: Session, name: string): Promise<Unit> {
  const unit = await findUnit(session, name);
  const containers = await ifAllowed(
    session.kube.get(pods, unit.metadata).then((pod) => pod?.status?.containerStatuses ?? []),
  );
  if (containers && !containers.some(({ name, state }) => name === 'charm' && state?.running)) {
    throw new Obstacle('podNotRunning', `cannot run a command on ${jujuName(unit)}: its pod is not running`, {
      unit: jujuName(unit),
    });
  }
  return unit;
}

/** Gives the command's exit code. One that has stdin or a terminal is killed, and commits nothing, if the caller goes. */
export async function execInUnit(
  session: Session,
  name: string,
  { command, relation, remoteUnit, taskId }: ExecRequest,
  streams: ExecStreams,
): Promise<number> {
  const unit = await findRunningUnit(session, name);
  const flags = [
    ...['--unit', jujuName(unit)],
    ...(relation ? ['--relation', relation] : []),
    ...(remoteUnit ? ['--remote-unit', remoteUnit] : []),
  ];
  const words = [...flags, '--', ...(taskId === undefined ? command : [asTask(taskId, command)])];
  if (!streams.stdin) return session.kube.exec(unit.metadata, 'charm', ['/usr/bin/juju-exec', ...words], streams);
  const { code, complaint } = await attach(session, unit, { words }, streams);
  if (complaint) streams.stderr.write(`ERROR ${complaint}\n`);
  return code;
}
