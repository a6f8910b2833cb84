import { annotations } from '../../api/names.ts';
import { ready, waiting } from '../../api/verdict.ts';
import { units } from '../../kube/resources.ts';
import { findUnit, jujuName, type Options, openSession } from '../session.ts';
import { say } from '../terminal.ts';
import { until } from '../waiting.ts';

export async function resolve(options: Options & { skip?: boolean }, name: string): Promise<void> {
  const session = await openSession(options);
  const unit = await findUnit(session, name);
  const agent = unit.status?.agent;
  if (agent?.state !== 'error') throw new Error(`${jujuName(unit)} has no failed hook, so there is nothing to resolve`);

  const resolution = options.skip ? 'skip' : 'retry';
  await session.kube.patch(units, unit.metadata, { metadata: { annotations: { [annotations.resolve]: resolution } } });
  // The operator takes the annotation off once it has stored the resolution.
  const taken = async () =>
    (await session.kube.get(units, unit.metadata))?.metadata.annotations?.[annotations.resolve]
      ? waiting('NotObserved', 'the resolution has not been seen yet')
      : ready('Taken', '');
  await until(jujuName(unit), taken, { timeout: '1m' });
  say(`${jujuName(unit)} will ${resolution} the ${agent.message.replace('hook failed:', 'hook')}`);
}
