/** Silence sets off no event, so it is looked for. */
import type { Pod } from '../../api/kubernetes.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger.ts';
import { unitNumbers } from '../../lifecycle/roster.ts';
import { agentUpSince, lostAfterMs, lostNode } from '../../workload/silence.ts';
import type { Operator } from '../context.ts';
import { showUnit } from '../show.ts';
import { podOf } from './scene.ts';

const lookEveryMs = 3000;

/** When a lost agent fell silent. Undefined for one that is not lost. */
export function silentSince(op: Operator, app: ApplicationLedger, unit: number, pod: Pod): number | undefined {
  const presence = op.agents.get(applicationKey(app), unit, pod.metadata.uid);
  const isLong = (...times: number[]) => Date.now() - Math.max(...times) >= lostAfterMs;
  if (presence && (presence.polls.held > 0 || !isLong(presence.heardAt, presence.polls.endedAt))) return undefined;
  const upSince = agentUpSince(pod);
  if (upSince === undefined) return undefined;
  if (presence) return isLong(upSince) ? presence.heardAt : undefined;
  // One that the last operator had lost is not found by a restart.
  const shown = Date.parse(op.cluster.units.get(pod.metadata)?.status?.agent?.silentSince ?? '');
  if (shown >= upSince) return shown;
  const since = Math.max(upSince, op.agents.listeningSince);
  return isLong(since) ? since : undefined;
}

/** Has a unit shown anew whenever its agent or its node is lost or found. */
export function watchSilence(op: Operator, stopping: AbortSignal): void {
  let known = new Map<string | undefined, string>();
  const timer = setInterval(() => {
    const found: typeof known = new Map();
    for (const app of op.books.models().flatMap(({ name }) => op.books.applicationsIn(name))) {
      for (const unit of unitNumbers(app)) {
        const pod = podOf(op, app, unit);
        if (!pod) continue;
        const lost = lostNode(pod, Date.now()) ? 'node' : silentSince(op, app, unit, pod) ? 'agent' : undefined;
        if (lost) found.set(pod.metadata.uid, lost);
        if (lost !== known.get(pod.metadata.uid)) showUnit(op, app.model, pod.metadata.name);
      }
    }
    known = found;
  }, lookEveryMs);
  stopping.addEventListener('abort', () => clearInterval(timer));
}
