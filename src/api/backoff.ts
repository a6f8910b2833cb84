/** The wait after this many failures in a row: `firstMs` after one, then twice as long each time, up to `maxMs`. */
export const doublingMs = (failures: number, firstMs: number, maxMs: number): number =>
  Math.min(firstMs * 2 ** (failures - 1), maxMs);
