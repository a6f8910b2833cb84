/**
 * What units have heard of. A dump does not say which version of a databag or a secret a unit was last told of, but a
 * unit that was idle had heard of all that there was. So a dump from before the agents stopped vouches for whatever has
 * not changed since, and any other change is announced, at worst for a second time.
 */
import { fingerprint } from '../../../api/digest.ts';
import type { Dump, DumpedUnit } from './dump.ts';
import { unitsOf } from './juju-model.ts';

export type Fact =
  | [kind: 'idle', unit: string]
  | [kind: 'bag', relation: number, owner: string, content: Record<string, string>]
  | [kind: 'revision' | 'obsolete', secret: string, number: number];

export type HasHeard = (unit: DumpedUnit, fact: Fact) => boolean;

/** The hook that it has failed, was running, or was about to run. */
export const pendingHook = ({ 'uniter-state': state }: DumpedUnit): DumpedUnit['uniter-state']['hook'] =>
  state.op === 'continue' ? undefined : state.hook;

/** The digests of a dump's facts. */
export function factsIn(dump: Dump): string[] {
  const idle = unitsOf(dump).filter((unit) => !pendingHook(unit) && unit['agent-status'].value === 'idle');
  const bags = dump.relations.flatMap(({ id, endpoints }) =>
    endpoints
      .flatMap((end) =>
        Object.entries({ ...end['unit-settings'], [end['application-name']]: end['application-settings'] }),
      )
      .map(([owner, content]): Fact => ['bag', id, owner, content]),
  );
  const revisions = dump.secrets.flatMap(({ id, revisions }) =>
    revisions.map(({ number, obsolete }): Fact => [obsolete ? 'obsolete' : 'revision', id, number]),
  );
  return [...idle.map(({ name }): Fact => ['idle', name]), ...bags, ...revisions].map((fact) => fingerprint(fact));
}

export function hearing(facts: string[]): HasHeard {
  const known = new Set(facts);
  const holds = (fact: Fact) => known.has(fingerprint(fact));
  return (unit, fact) => !pendingHook(unit) && holds(['idle', unit.name]) && holds(fact);
}
