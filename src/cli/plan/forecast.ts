/** From a stage to the plan that a person reads. No I/O. */
import type { Claim, StatefulSet } from '../../api/kubernetes.ts';
import { unitName } from '../../api/names.ts';
import { applicationKey, splitKey } from '../../lifecycle/ledger/ledger.ts';
import { removalPolicy } from '../../lifecycle/removal/policy.ts';
import { admit, type Obstacles, type PlanInput } from './admission.ts';
import { Simulation, type UnitForecast } from './simulation.ts';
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

export function forecast(input: PlanInput, sets: StatefulSet[], claims: Claim[]): Forecast & { obstacles: Obstacles } {
  const { ledgers, world } = input;
  const applications = () =>
    ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name).filter(({ gone }) => !gone));
  const before = new Map(applications().map((app) => [applicationKey(app), app]));
  const simulation = new Simulation(input, sets);
  const obstacles = admit(input);

  const units = simulation.play(obstacles).map(({ application, number, ...rest }) => {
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
