/** Runs a simulation, and sorts what it shows into the plan that a person reads. No I/O. */
import type { Claim, StatefulSet } from '../../api/kubernetes.ts';
import { unitName } from '../../api/names.ts';
import { applicationKey, splitKey } from '../../lifecycle/ledger/ledger.ts';
import { admit, type Obstacles, type PlanInput } from './admission.ts';
import type { UnitForecast } from './simulated-unit.ts';
import { Simulation } from './simulation.ts';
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
  const { ledgers } = input;
  const applications = () => ledgers.models().flatMap(({ name }) => ledgers.applicationsIn(name));
  const running = new Map(applications().flatMap((app) => (app.gone ? [] : [[applicationKey(app), app] as const])));
  const simulation = new Simulation(input, sets, claims);
  const obstacles = admit(input);

  const units = simulation.play(obstacles).map(({ application, number, ...rest }) => {
    const { model, name } = splitKey(application);
    return { model, unit: unitName(name, number), ...rest };
  });
  const volumes = applications().flatMap((after) => {
    const key = applicationKey(after);
    const change = { before: running.get(key), after, isUndecided: simulation.undecided.has(key) };
    if (after.gone && !change.before) return [];
    return forecastVolumes(input, change, claims).map(({ number, ...rest }) => ({
      model: after.model,
      unit: unitName(after.name, number),
      ...rest,
    }));
  });
  return { units: units.sort(inOrder), volumes: volumes.sort(inOrder), obstacles };
}
