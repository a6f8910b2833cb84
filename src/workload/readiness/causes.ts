/** Chooses and orders the causes that an Application's status gives for not being Ready. */
import { allOf, isCharmsWord, isFault, type Verdict, worst } from '../../api/verdict.ts';

export interface Findings {
  units: Verdict[];
  /** What keeps its pods from running, or its volumes from growing. */
  obstacles: (Verdict | undefined)[];
  statefulSet: Verdict;
  /** Any other work that is under way. */
  pending: (Verdict | undefined)[];
  /** What its leader says of the whole application, in the charm's words alone. */
  said?: Verdict;
}

/** Keeps the worst verdict for each reason, because units mostly fail in the same way. */
function onePerReason(verdicts: (Verdict | undefined)[]): Verdict[] {
  const alike = Map.groupBy(
    verdicts.filter((verdict) => verdict !== undefined),
    ({ reason }) => reason,
  );
  return [...alike.values()].flatMap((cases) => worst(cases) ?? []);
}

/** The most telling cause comes first: a failed hook, then a pod that cannot run, then what the charm says. */
export function causeOf({ units, obstacles, statefulSet, pending, said }: Findings): Verdict | undefined {
  const causes = onePerReason([
    ...units.filter(({ reason }) => reason === 'HookFailed'),
    ...obstacles,
    statefulSet.reason === 'RolloutPaused' ? statefulSet : undefined,
    ...units.filter(({ reason }) => reason === 'Blocked'),
    ...units.filter(isFault),
    ...units,
    statefulSet,
    ...pending,
  ]);
  if (!said) return allOf(causes);
  // The leader's status can stall the application only once all else has settled. A pending hook or pod may yet change
  // it.
  const isSettled = causes.every(isCharmsWord);
  const isEcho = causes.some(({ message }) => message.endsWith(`: ${said.message}`));
  const message = isEcho ? said.message : `its leader says ${said.message}`;
  return allOf([...causes, { ...said, kind: isSettled ? said.kind : 'waiting', message }]);
}
