/** Whether an application is Ready, and the rest of its status. */

import type { ApplicationStatus } from '../../../api/application.ts';
import type { StatefulSet } from '../../../api/kubernetes.ts';
import { labels, unitName } from '../../../api/names.ts';
import { plural, printable } from '../../../api/text.ts';
import { about, earliest, ready, timestamp, type Verdict, waiting } from '../../../api/verdict.ts';
import { baseOf } from '../../../charm/bases.ts';
import { eventsAbout } from '../../../kube/surroundings.ts';
import { charmUrl } from '../../../lifecycle/ledger/charm-url.ts';
import {
  type ApplicationLedger,
  applicationKey,
  archiveDigest,
  type TimedStatus,
} from '../../../lifecycle/ledger/ledger.ts';
import { isDead, slowLeavers } from '../../../lifecycle/scaling/plan.ts';
import { dyingNumbers, unitNumbers } from '../../../lifecycle/scaling/roster.ts';
import { applicationStatus, charmVerdict, timed } from '../../../lifecycle/status/workload-status.ts';
import { isClearingCreations } from '../../../workload/creations/plan.ts';
import { exposureStatus, exposureVerdict } from '../../../workload/objects/exposure.ts';
import { causeOf } from '../../../workload/readiness/causes.ts';
import { awaitsVolumes, mountFailure } from '../../../workload/readiness/mounts.ts';
import { isObserved, isRolledOut, obstacle, resizing, statefulSetReadiness } from '../../../workload/readiness/pods.ts';
import { awaitsUpdate, patienceMs } from '../../../workload/readiness/rollout.ts';
import type { Operator, View } from '../../context.ts';
import { loadingFor, podOf } from '../../state/unit-context.ts';
import { untilModelFollows } from '../../status/stalls.ts';
import { shown, viewOf } from '../../status/unit-view.ts';
import { childrenIn } from './children.ts';
import { budgetNames } from './disruption-budget.ts';
import { liveExposure } from './expose.ts';
import type { Target } from './target.ts';
import { claimsOf, volumeCount } from './volumes.ts';

/** How often to read Events, while pods are missing or may be unable to mount a volume. Events are not watched. */
const eventsEveryMs = 2000;

export const unitVerdicts = (view: View, app: ApplicationLedger): Verdict[] =>
  unitNumbers(app).map((number) => about(unitName(app.name, number), viewOf(view, app, number).verdict));

/**
 * The units' verdicts, with a stall shown as a wait if the pod is about to be replaced. The new pod may be the fix, and
 * Helm or Flux would give up on a stall.
 */
function unitVerdictsInRollout(view: View, app: ApplicationLedger, set: StatefulSet): Verdict[] {
  const numbers = unitNumbers(app);
  return unitVerdicts(view, app).map((verdict, index) => {
    const pod = verdict.kind === 'stalled' ? podOf(view, app, numbers[index] ?? 0) : undefined;
    const isGoing = pod && (pod.metadata.deletionTimestamp || awaitsUpdate(set, pod));
    return isGoing ? { ...verdict, kind: 'waiting' } : verdict;
  });
}

const leaderOf = ({ leader, roster }: ApplicationLedger): number | undefined =>
  leader && roster[leader.unit] ? leader.unit : undefined;

/** The application status that the leader has set, including from a hook that is still running. */
function leadersWord(view: View, app: ApplicationLedger): TimedStatus | undefined {
  // Ignore the stored status at scale 0, because no unit is left to update it.
  if (unitNumbers(app).length === 0) return undefined;
  const leader = leaderOf(app);
  if (leader === undefined) return app.status;
  const { running } = view.agents.get(applicationKey(app), leader, podOf(view, app, leader)?.metadata.uid) ?? {};
  const live = running?.progress.applicationStatus;
  return live ? timed(app.status, live, view.now()) : app.status;
}

/** Names a unit that is slow to leave and has hooks left, with the way to let it go. */
function slowToLeave(view: View, app: ApplicationLedger): Verdict | undefined {
  const number = slowLeavers(app, view.now()).find((one) => !isDead(view.ledgers, app, one));
  if (number === undefined) return undefined;
  const name = unitName(app.name, number);
  const way = `to skip the rest of its hooks, run hookline resolve ${name} --abandon`;
  return waiting('UnitLeaving', `${name} has been leaving for over a minute; ${way}`);
}

export async function assess(op: Operator, target: Target, app: ApplicationLedger): Promise<Verdict> {
  const set = op.cluster.statefulSets.get(target);
  if (!set) return waiting('PodStarting', 'waiting for its StatefulSet');
  const pods = childrenIn(op.cluster.pods, app);
  const isShort = pods.length < (set.spec?.replicas ?? 0);
  const events = isShort && isObserved(set) ? await eventsAbout(op.kube, set) : [];
  const unmounted = target.object?.spec.pod?.volumes && pods.find(awaitsVolumes);
  const mounting = unmounted && mountFailure(unmounted, await eventsAbout(op.kube, unmounted));
  // In a rollout, time alone can make an unready pod a stuck one.
  const recheckAt =
    isShort || unmounted ? op.now() + eventsEveryMs : isRolledOut(set) ? undefined : op.now() + patienceMs;
  const volumes = op.cluster.volumes.by('ledger', applicationKey(app));
  const around = { pods, claims: claimsOf(op, app), volumes, events };
  const workload = statefulSetReadiness(set, around);
  const units = unitVerdictsInRollout(op, app, set);
  const loading = loadingFor(op, app);
  const hasLeader =
    app.accepted.scale === 0 || (app.leader && app.roster[app.leader.unit]?.incarnation === app.leader.incarnation);
  const word = leadersWord(op, app);

  const cause =
    causeOf({
      units,
      obstacles: [obstacle(set, around), mounting, resizing(around)],
      statefulSet: workload,
      pending: [
        slowToLeave(op, app),
        units.length === app.accepted.scale ? undefined : waiting('Scaling', `scaling to ${app.accepted.scale}`),
        hasLeader ? undefined : waiting('NoLeader', 'waiting for a unit to take the lead'),
        loading.length > 0 && app.accepted.scale > 0
          ? waiting('Held', `waiting for the charm of ${loading.join(', ')} to load`)
          : undefined,
      ],
      said: word && charmVerdict(word, op.now()),
    }) ??
    (app.accepted.scale > 0 ? exposureVerdict(app.accepted.expose, liveExposure(op, app)) : undefined) ??
    (target.object && untilModelFollows(op, target.object));
  return cause
    ? { ...cause, recheckAt: earliest([cause.recheckAt, recheckAt]) }
    : ready(
        'Ready',
        `${plural(units.length, 'unit')} ready${app.revisions[app.accepted.revision]?.edits ? ', on edited code' : ''}`,
      );
}

function operationOf(app: ApplicationLedger): ApplicationStatus['operation'] {
  const leaver = app.roster[dyingNumbers(app)[0] ?? -1]?.dying;
  if (app.removal) {
    const step = isClearingCreations(app) ? 'creations' : app.removal.step;
    return { kind: 'Remove', step, since: timestamp(app.removal.since) };
  }
  if (app.recreation) return { kind: 'RecreateStatefulSet', step: 'recreate', since: timestamp(app.recreation.since) };
  return leaver && { kind: 'ScaleDown', step: 'units', since: timestamp(leaver.since) };
}

export function statusFields(
  view: View,
  target: Target,
  app: ApplicationLedger | undefined,
): Omit<ApplicationStatus, 'observedGeneration'> {
  const always = {
    selector: `${labels.name}=${target.name}`,
    storageDecision: target.policy.storage,
    paused: target.paused || undefined,
  };
  if (!app) return { ...always, replicas: 0 };
  const key = applicationKey(app);
  const views = unitNumbers(app).map((number) => viewOf(view, app, number));
  const workloads = views.flatMap(({ workload }) => workload ?? []);
  const leader = leaderOf(app);
  const version = [view.ledgers.unit(key, leader ?? 0), ...view.ledgers.liveUnits(key)].find(
    (unit) => unit?.workloadVersion,
  )?.workloadVersion;
  const revision = app.revisions[app.accepted.revision];
  const { agentImage } = app.accepted.template;
  return {
    ...always,
    replicas: views.length,
    readyUnits: views.filter(({ verdict }) => verdict.kind === 'ready').length,
    leader: leader === undefined ? undefined : unitName(app.name, leader),
    address: view.cluster.services.get(target)?.spec?.clusterIP,
    expose: exposureStatus(liveExposure(view, app)),
    disruptionBudgets: budgetNames(view, app),
    workload: shown(
      workloads.find(({ state }) => state === 'error') ?? applicationStatus(leadersWord(view, app), workloads),
    ),
    version: version && printable(version, 128),
    charm: revision && {
      name: revision.charm.name,
      url: charmUrl(revision, view.images.architecture),
      base: baseOf(revision, view.images.architecture),
      sha256: archiveDigest(revision),
      revision: revision.charmhub?.revision,
      channel: revision.charmhub?.channel,
      edits: revision.edits?.digest,
    },
    agent: { image: agentImage, outdated: agentImage !== view.images.agentImage },
    volumes: volumeCount(view, app),
    operation: operationOf(app),
  };
}
