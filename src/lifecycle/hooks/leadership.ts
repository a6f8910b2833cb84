import { leaderFreshMs, leaderPromiseMs } from '../../protocol/limits.ts';
import type { ApplicationLedger, UnitLedger } from '../ledger/ledger.ts';

/**
 * How long a leader must be silent before another unit may take over. Its agent may answer `is-leader` from a slightly
 * old reply, and Juju promises that the answer holds for a while. Two seconds more allow for clock drift.
 */
export const leaderSilenceMs = leaderFreshMs + leaderPromiseMs + 2000;

/** The current term, if this unit leads. */
export function leaderTerm(app: ApplicationLedger, unit: UnitLedger): number | undefined {
  const leads = app.leader?.unit === unit.number && app.leader.incarnation === unit.incarnation;
  return leads && (unit.revokedTerm ?? 0) < app.term ? app.term : undefined;
}

export type LeaderMove = { kind: 'stay'; recheckInMs?: number } | { kind: 'resign' } | { kind: 'take' };

/**
 * What becomes of leadership when this unit, which is between jobs, asks for work. `silentMs` is the time since the
 * leader was last told that it leads, counted only while this operator was there to tell it.
 */
export function leaderMove(app: ApplicationLedger, unit: UnitLedger, silentMs: number): LeaderMove {
  const member = app.roster[unit.number];
  const leaving = member?.incarnation !== unit.incarnation || member.dying !== undefined;
  const isNamed = app.leader?.unit === unit.number && app.leader.incarnation === unit.incarnation;
  if (isNamed) {
    // An election revoked this unit's term but stopped before it named a new leader, so settle that now.
    if (leaderTerm(app, unit) === undefined) return { kind: leaving ? 'resign' : 'take' };
    const hasSuccessor = Object.values(app.roster).some(({ dying }) => !dying);
    return leaving && (hasSuccessor || (unit.dead && !app.removal)) ? { kind: 'resign' } : { kind: 'stay' };
  }
  if (leaving) return { kind: 'stay' };
  if (!app.leader || silentMs >= leaderSilenceMs) return { kind: 'take' };
  return { kind: 'stay', recheckInMs: leaderSilenceMs - silentMs };
}

export const withLeader = (app: ApplicationLedger, unit: UnitLedger | undefined): ApplicationLedger => ({
  ...app,
  leader: unit && { unit: unit.number, incarnation: unit.incarnation },
  term: app.term + 1,
});
