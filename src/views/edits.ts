/** How far a unit has come with the edits of `hookline deploy --watch`. */
import type { Unit } from '../api/unit.ts';

/** The words that follow a unit's name. Undefined while there is nothing to say yet. */
export function editProgress({ status }: Unit, wanted: string | undefined): string | undefined {
  const { edits, agent, running } = status ?? {};
  if (edits?.problem) return `cannot take the edits: ${edits.problem}`;
  if (!agent || agent.state === 'allocating') return undefined;
  if (agent.state === 'lost') return `is lost: ${agent.message}`;
  if (edits?.sha256 !== wanted) return running && `takes the change after ${running.hook}`;
  const code = wanted ? `the edits ${wanted.slice(0, 8)}` : 'the deployed charm';
  return agent.state === 'error' ? `runs ${code}, and is in error: ${agent.message}` : `runs ${code}`;
}
