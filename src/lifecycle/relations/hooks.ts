/** The order of hooks within one relation. */

import { byText, without } from '../../api/records.ts';
import type { RelationFacts } from '../hooks/facts.ts';
import type { RelationHook } from '../hooks/hook.ts';
import type { ToldRelation } from '../ledger/ledger.ts';

const firstName = (names: string[]): string | undefined => names.sort(byText)[0];

export function nextRelationHook(
  told: ToldRelation,
  facts: RelationFacts,
  unitDying: boolean,
): RelationHook | undefined {
  if (!told.created || facts.silent) return undefined;
  const on = { relation: facts.id, endpoint: facts.endpoint };
  const ending = unitDying || facts.dying;
  const known = Object.entries(told.members);
  const firstKnown = (matches: (member: ToldRelation['members'][string], name: string) => boolean) =>
    firstName(known.filter(([name, member]) => matches(member, name)).map(([name]) => name));

  const owed = firstKnown(({ version }) => version === undefined);
  if (owed) return { kind: 'relation-changed', ...on, unit: owed };

  const left = firstKnown(({ incarnation }, name) => ending || facts.members.get(name)?.incarnation !== incarnation);
  if (left) return { kind: 'relation-departed', ...on, unit: left, incarnation: told.members[left]?.incarnation ?? 0 };

  if (ending) return facts.peer ? undefined : { kind: 'relation-broken', ...on };

  if (facts.applicationVersion !== told.applicationVersion) return { kind: 'relation-changed', ...on };

  const come = firstName([...facts.members.keys()].filter((name) => !told.members[name]));
  if (come)
    return { kind: 'relation-joined', ...on, unit: come, incarnation: facts.members.get(come)?.incarnation ?? 0 };

  const wrote = firstKnown(({ version }, name) => version !== facts.members.get(name)?.version);
  return wrote ? { kind: 'relation-changed', ...on, unit: wrote } : undefined;
}

/**
 * What the unit has been told of a relation after this hook. Undefined after `relation-broken`, as the unit has left
 * it.
 */
export function toldAfterRelationHook(
  told: ToldRelation,
  hook: RelationHook,
  version?: number,
): ToldRelation | undefined {
  switch (hook.kind) {
    case 'relation-created':
      return { ...told, created: true };
    case 'relation-joined':
      return { ...told, members: { ...told.members, [hook.unit]: { incarnation: hook.incarnation } } };
    case 'relation-changed': {
      if (!hook.unit) return { ...told, applicationVersion: version };
      const member = told.members[hook.unit];
      return member
        ? { ...told, members: { ...told.members, [hook.unit]: { ...member, version: version ?? 0 } } }
        : told;
    }
    case 'relation-departed':
      return { ...told, members: without(told.members, hook.unit) };
    case 'relation-broken':
      return undefined;
  }
}
