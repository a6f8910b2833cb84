/** Finds a cycle from `start` back to itself. `waitsFor` gives the names that an application is still waiting for. */
export function findWaitCycle(start: string, waitsFor: (name: string) => string[]): string[] | undefined {
  const visited = new Set<string>();
  const search = (path: string[]): string[] | undefined => {
    for (const next of waitsFor(path.at(-1) ?? start)) {
      if (next === start) return [...path, start];
      if (visited.has(next)) continue;
      visited.add(next);
      const cycle = search([...path, next]);
      if (cycle) return cycle;
    }
    return undefined;
  };
  return search([start]);
}
