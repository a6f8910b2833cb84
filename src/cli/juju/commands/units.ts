import { annotations } from '../../../api/names.ts';
import type { Unit } from '../../../api/unit.ts';
import { ready, waiting } from '../../../api/verdict.ts';
import { applications, units } from '../../../kube/resources.ts';
import { jujuName } from '../../../views/names.ts';
import { find, findUnit, type Session } from '../../cluster/session.ts';
import { until } from '../../cluster/waiting.ts';
import { requestResolution } from '../../operations/resolve.ts';
import { scaleApplication } from '../../operations/scale.ts';
import { UsageError } from '../flags.ts';
import { inform, type Options, openModel, promptly, warn } from '../session.ts';
import { statusReport } from '../status/report.ts';
import { readSnapshot } from '../status/snapshot.ts';

export async function scale(options: Options, name: string, count: number): Promise<void> {
  await scaleApplication(await openModel(options), name, count, promptly);
  inform(options, `${name} scaled to ${count} units`);
}

async function scaleBy(options: Options, name: string, change: number): Promise<number> {
  const session = await openModel(options);
  const { spec } = await find(session, applications, name);
  if (spec.scale + change < 0)
    throw new Error(`cannot remove more units than currently exist: ${name} has ${spec.scale}`);
  await scaleApplication(session, name, spec.scale + change, promptly);
  return spec.scale + change;
}

export async function addUnit(options: Options & { numUnits: number }, name: string): Promise<void> {
  if (options.numUnits < 1) throw new UsageError('--num-units must be a positive integer');
  await scaleBy(options, name, options.numUnits);
}

export async function removeUnit(
  options: Options & { numUnits?: number; force?: boolean },
  names: string[],
): Promise<void> {
  const [name = ''] = names;
  if (names.some((one) => one.includes('/'))) {
    throw new Error('k8s models do not support removing named units: name the application, with --num-units');
  }
  if (names.length > 1) throw new Error('only a single application is supported');
  if (!options.numUnits) throw new Error('specify the number of units (> 0) to remove using --num-units');
  if (options.force)
    warn("--force has no effect on Kubernetes, in Juju or here; see the Application's spec.removal.force");
  inform(options, `scaling down to ${await scaleBy(options, name, -options.numUnits)} units`);
}

/** By the ledgers, as `status` shows them. A Unit's own status may be a moment behind. */
async function unitsInError(session: Session): Promise<string[]> {
  const all = Object.values(statusReport(await readSnapshot(session)).applications).flatMap((app) =>
    Object.entries(app.units ?? {}),
  );
  return all.filter(([, unit]) => unit['workload-status'].current === 'error').map(([name]) => name);
}

/** Returns once the operator has stored the resolution, from when `status` no longer shows the old error. */
async function resolve(session: Session, unit: Unit, skip: boolean): Promise<void> {
  await requestResolution(session, unit, skip);
  const look = async () =>
    (await session.kube.get(units, unit.metadata))?.metadata.annotations?.[annotations.resolve]
      ? waiting('NotObserved', 'the resolution has not been seen yet')
      : ready('Resolved', '');
  await until(session, jujuName(unit), look, promptly);
}

export async function resolved(options: Options & { all?: boolean; retry: boolean }, names: string[]): Promise<void> {
  if (options.all && names.length > 0) throw new UsageError('specify either --all or a unit name, but not both');
  if (!options.all && names.length === 0) throw new UsageError('no unit specified');
  const session = await openModel(options);
  const failed = await unitsInError(session);
  const chosen = await Promise.all((options.all ? failed : names).map((name) => findUnit(session, name)));
  const sound = chosen.map(jujuName).find((name) => !failed.includes(name));
  if (sound) throw new Error(`unit "${sound}" is not in an error state`);
  await Promise.all(chosen.map((unit) => resolve(session, unit, !options.retry)));
}
