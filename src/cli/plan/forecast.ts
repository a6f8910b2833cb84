/** From a stage to the plan that a person reads. No I/O. */
import type { Claim, StatefulSet } from '../../api/kubernetes.ts';
import { unitName } from '../../api/names.ts';
import { applicationKey, splitKey } from '../../lifecycle/ledger.ts';
import { removalPolicy } from '../../lifecycle/policy.ts';
import { admit, type Obstacles, type Stage } from './admission.ts';
import { Rehearsal, type UnitForecast } from './rehearsal.ts';
import { forecastVolumes, type VolumeForecast } from './volumes.ts';

interface Placed {
  model: string;
  unit: string;
}

export interface Forecast {
  units: (Placed & Omit<UnitForecast, 'application' | 'number'>)[];
  volumes: (Placed & Omit<VolumeForecast, 'number'>)[];
}

const inOrder = (a: Placed, b: Placed): number =>
  `${a.model} ${a.unit}`.localeCompare(`${b.model} ${b.unit}`, 'en', { numeric: true });

export function forecast(stage: Stage, sets: StatefulSet[], claims: Claim[]): Forecast & { obstacles: Obstacles } {
  const { books, world } = stage;
  const applications = () =>
    books.models().flatMap(({ name }) => books.applicationsIn(name).filter(({ gone }) => !gone));
  const before = new Map(applications().map((app) => [applicationKey(app), app]));
  const rehearsal = new Rehearsal(stage, sets);
  const obstacles = admit(stage);

  const units = rehearsal.play(obstacles).map(({ application, number, ...rest }) => {
    const { model, name } = splitKey(application);
    return { model, unit: unitName(name, number), ...rest };
  });
  const volumes = applications().flatMap((app) => {
    const { model, name } = app;
    const object = world.get('Application', { namespace: model, name });
    const policy = removalPolicy(object?.spec.removal, world.get('Model', { name: model })?.spec.removal);
    return forecastVolumes(before.get(applicationKey(app)), app, policy, claims).map(({ number, ...rest }) => ({
      model,
      unit: unitName(name, number),
      ...rest,
    }));
  });
  return { units: units.sort(inOrder), volumes: volumes.sort(inOrder), obstacles };
}
