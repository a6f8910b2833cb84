/** An object's readiness in the five grades that a person sorts by. */
import { hasTrait, type Reason } from '../api/reasons.ts';

/** The worst first. */
export const healths = ['failing', 'attention', 'unknown', 'working', 'ready'] as const;
export type Health = (typeof healths)[number];

export function healthOf(readiness: { ready: boolean; stalled: boolean; reason: Reason }): Health {
  const { ready, stalled, reason } = readiness;
  if (ready) return 'ready';
  if (reason === 'NoOperator') return 'unknown';
  if (stalled || reason === 'HookFailed' || reason === 'UnitFailed' || reason === 'CrashLoop') return 'failing';
  if (reason === 'Blocked') return 'attention';
  const isWaiting = reason === 'HookRunning' || reason === 'WaitingFor' || reason === 'ApplicationNotReady';
  return isWaiting || hasTrait(readiness, 'underWay') || hasTrait(readiness, 'charmsWord') ? 'working' : 'attention';
}

export const worstFirst = (a: Health, b: Health): number => healths.indexOf(a) - healths.indexOf(b);

export const worstHealth = (all: Health[]): Health => healths.find((health) => all.includes(health)) ?? 'ready';
