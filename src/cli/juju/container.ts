/** A shell in one of a unit's containers, for `ssh` and `scp`. */
import type { ExecStreams } from '../../kube/exec.ts';
import { pods } from '../../kube/resources.ts';
import { jujuRoot } from '../../protocol/layout.ts';
import { jujuName } from '../../views/names.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { findUnit, type Session } from '../cluster/session.ts';

/** Runs a script of `sh`, with `args` as its `$1` and so on. Gives its exit code. */
export type Shell = (script: string, args: string[], streams: ExecStreams) => Promise<number>;

export async function shellIn(session: Session, target: string, container: string): Promise<Shell> {
  if (target.includes('@')) throw new Error(`cannot log in as ${target}: a command runs as its container's user`);
  if (!target.includes('/'))
    throw new Error(`invalid unit name ${JSON.stringify(target)}: write APPLICATION/NUMBER or APPLICATION/leader`);
  const unit = await findUnit(session, target);
  const pod = await session.kube.get(pods, unit.metadata);
  const names = pod?.spec?.containers.map(({ name }) => name);
  if (names && !names.includes(container))
    throw new Error(`container "${container}" must be one of ${names.join(', ')}`);
  if (!pod?.status?.containerStatuses?.some(({ name, state }) => name === container && state?.running)) {
    throw new Obstacle('podNotRunning', `container for unit "${jujuName(unit)}" is not ready yet`, {
      unit: jujuName(unit),
    });
  }
  // Juju's charm container starts there, and suites give paths from it.
  const start = container === 'charm' ? `cd ${jujuRoot}\n` : '';
  return (script, args, streams) =>
    session.kube.exec(unit.metadata, container, ['sh', '-c', start + script, 'sh', ...args], streams);
}
