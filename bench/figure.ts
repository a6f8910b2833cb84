/** A measured value, with its target and its floor: what the same work costs without Hookline, in the same run. */
export interface Figure {
  measure: string;
  value: number;
  unit: string;
  floor?: { what: string; value: number };
  /** The most that the ratio to the floor may be; without a floor, the most that the value may be. */
  target?: number;
}

export interface Judged extends Figure {
  ratio?: number;
  met?: boolean;
}

export function judge(figure: Figure): Judged {
  const ratio = figure.floor && figure.value / figure.floor.value;
  return { ...figure, ratio, met: figure.target === undefined ? undefined : (ratio ?? figure.value) <= figure.target };
}

const rounded = (value: number): string => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export function describe({ measure, value, unit, floor, ratio = 0, target, met }: Judged): string {
  const against = floor ? `, ${ratio.toFixed(2)}× ${floor.what} (${rounded(floor.value)} ${unit})` : '';
  const verdict = target === undefined ? '' : `; target ${target}${floor ? '×' : ''}: ${met ? 'met' : 'MISSED'}`;
  return `${measure}: ${rounded(value)} ${unit}${against}${verdict}`;
}

export function percentile(samples: number[], share: number): number {
  const sample = samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1];
  if (sample === undefined) throw new Error('cannot take a percentile: nothing was measured');
  return sample;
}

export const median = (samples: number[]): number => percentile(samples, 0.5);

/** How long `work` takes. */
export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}
