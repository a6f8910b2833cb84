/** Finds agents that have stopped calling. No watch reports that, so a timer checks for it. */
import type { Pod } from '../../api/kubernetes.ts';
import { type ApplicationLedger, applicationKey } from '../../lifecycle/ledger/ledger.ts';
import { unitNumbers } from '../../lifecycle/scaling/roster.ts';
import { agentUpSince, stranding } from '../../workload/readiness/silence.ts';
import type { Operator, View } from '../context.ts';
import { allApplications } from '../controllers/handlers.ts';
import { podOf } from '../state/unit-context.ts';
import { enqueueUnitStatus } from '../status/enqueue.ts';

const lookEveryMs = 3000;

/** When a lost agent fell silent. Undefined for one that is not lost. */
export function silentSince(view: View, app: ApplicationLedger, unit: number, pod: Pod): number | undefined {
  const session = view.agents.get(applicationKey(app), unit, pod.metadata.uid);
  const isLong = (...times: number[]) => view.now() - Math.max(...times) >= view.settings.agentLostSeconds * 1000;
  if (session && (session.polls.held > 0 || !isLong(session.heardAt, session.polls.endedAt))) return undefined;
  const upSince = agentUpSince(pod);
  if (upSince === undefined) return undefined;
  if (session) return isLong(upSince) ? session.heardAt : undefined;
  // An agent that the previous operator reported as lost stays lost until it calls.
  const shown = Date.parse(view.cluster.units.get(pod.metadata)?.status?.agent?.silentSince ?? '');
  if (shown >= upSince) return shown;
  const since = Math.max(upSince, view.agents.listeningSince);
  return isLong(since) ? since : undefined;
}

/** Enqueues a Unit's status whenever its agent is lost or its pod is stranded, and when that ends. */
export function watchSilence(op: Operator, stopping: AbortSignal): void {
  let known = new Map<string | undefined, string>();
  const timer = setInterval(() => {
    const found: typeof known = new Map();
    for (const app of allApplications(op)) {
      for (const unit of unitNumbers(app)) {
        const pod = podOf(op, app, unit);
        if (!pod) continue;
        const lost = stranding(pod, op.now())?.reason ?? (silentSince(op, app, unit, pod) ? 'AgentLost' : undefined);
        if (lost) found.set(pod.metadata.uid, lost);
        if (lost !== known.get(pod.metadata.uid)) enqueueUnitStatus(op, app.model, pod.metadata.name);
      }
    }
    known = found;
  }, lookEveryMs);
  stopping.addEventListener('abort', () => clearInterval(timer));
}
