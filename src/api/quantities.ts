/** Durations as Go writes them (`1m30s`), and sizes as Kubernetes does (`1Gi`). */
export const durationPattern = /^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$/;
export const sizePattern = /^[0-9]+(\.[0-9]+)?([KMGTPE]i|[kMGTPE])?$/;

const unitMs = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export function durationMs(text: string): number {
  const parts = [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return Math.round(parts.reduce((sum, [, count, unit]) => sum + Number(count) * unitMs[unit as 'ms'], 0));
}

/** In its largest unit alone, such as `12m`. */
export function formatAge(ms: number): string {
  const units = Object.entries({ d: 24 * unitMs.h, h: unitMs.h, m: unitMs.m });
  const [unit, size] = units.find(([, size]) => ms >= 2 * size) ?? ['s', unitMs.s];
  return `${Math.max(0, Math.floor(ms / size))}${unit}`;
}

/** How long a job took, such as `85ms`, `4.2s` or `12m`. */
export function formatDuration(ms: number): string {
  if (ms >= 2 * unitMs.m) return formatAge(ms);
  return ms < 1000 ? `${ms}ms` : `${(ms / 1000).toFixed(1)}s`;
}

/** In bytes, cores or whatever it counts. */
export function quantityOf(text: string): number {
  const [, count = '0', prefix, binary] = /^([\d.]+(?:e\d+)?)([mkKMGTPE])?(i)?$/.exec(text) ?? [];
  if (prefix === 'm') return Number(count) / 1000;
  const power = prefix ? 'KMGTPE'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return Number(count) * (binary ? 1024 : 1000) ** power;
}

/** Rounds up, since the API server keeps a size that is not a whole number of bytes, in thousandths. */
export const sizeBytes = (text: string): number => Math.ceil(quantityOf(text));

/** As the API server would write it, so that what we send and what we read back compare equal. */
export function formatSize(bytes: number): string {
  for (const power of [5, 4, 3, 2, 1]) {
    if (bytes % 1024 ** power === 0) return `${bytes / 1024 ** power}${'KMGTP'[power - 1]}i`;
  }
  for (const power of [5, 4, 3, 2, 1]) {
    if (bytes % 1000 ** power === 0) return `${bytes / 1000 ** power}${'kMGTP'[power - 1]}`;
  }
  return String(bytes);
}
