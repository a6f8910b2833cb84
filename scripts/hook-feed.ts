// Turns the changing histories of Units into one line for each hook that has run.
import type { HookRun, Unit } from '../src/api/unit.ts';

function describe(unit: string, run: HookRun): string {
  const time = new Date(run.startedAt).toTimeString().slice(0, 8);
  const hook = run.remoteUnit ? `${run.hook} (${run.remoteUnit})` : run.hook;
  const outcome = run.outcome === 'succeeded' ? '' : `  ${run.outcome}`;
  const name = unit.replace(/-(\d+)$/, '/$1');
  return `  ${time}  ${name.padEnd(10)} ${hook.padEnd(42)} ${String(run.durationMs).padStart(5)} ms${outcome}`;
}

/** Gives a function that takes a Unit as it is now, and gives the lines that it has not given before. */
export function hookFeed(): (unit: Unit) => string[] {
  const shown = new Set<string>();
  return ({ metadata: { name }, status }) => {
    // Two runs may look alike, so each is known by how many like it came before.
    const alike = new Map<string, number>();
    return (status?.history ?? []).flatMap((run) => {
      const looks = JSON.stringify([name, run.hook, run.remoteUnit, run.startedAt, run.durationMs]);
      alike.set(looks, (alike.get(looks) ?? 0) + 1);
      const key = `${looks}${alike.get(looks)}`;
      if (shown.has(key)) return [];
      shown.add(key);
      return [describe(name, run)];
    });
  };
}
