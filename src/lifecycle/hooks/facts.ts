/** What is true now for one unit: the scheduler's second input, beside what the unit has been told. */
import { fingerprint } from '../../api/digest.ts';
import { splitUnit, unitName } from '../../api/names.ts';
import { own } from '../../api/records.ts';
import type { Charm } from '../../charm/charm.ts';
import type { WorkloadEvent } from '../../protocol/requests.ts';
import type { Accepted, ApplicationLedger, Bag, Revision, UnitLedger } from '../ledger/ledger.ts';
import type { Ledgers } from '../ledger/ledger-index.ts';
import { isUnaccountedFor } from '../ledger/losses.ts';
import type { Link } from '../relations/link.ts';
import { isOverdue, type RemovalPolicy } from '../removal/policy.ts';
import { type SecretDuties, secretDuties } from '../secrets/duties.ts';
import { configFor } from './kept-config.ts';
import { leaderTerm } from './leadership.ts';

/** What the ledgers do not hold: the pod, the agent's own report, and the settings on the user's objects. */
export interface UnitSurroundings {
  now: number;
  pod: string;
  boot: string;
  /** The charm that this pod was created with. In a rollout it may be older than the accepted one. */
  charm: Charm;
  keptConfig?: Revision['keptConfig'];
  /** The digest of the edits to that charm. New ones count as new config, so the new code runs, and a retry is at once. */
  edits?: string;
  address: string;
  removal: RemovalPolicy;
  retryHooks: boolean;
  /** The wait before a failed hook's first retry. */
  firstRetryMs: number;
  /** Why no hook may run at all. */
  paused?: string;
  /** Why this pod's first hook must wait. */
  held?: string;
  /** Applications whose Relation to this one exists, and whose charm is still loading. */
  loading: string[];
  /** The Unit still carries its resolve annotation, so the resolution is not yet safe to act on. */
  resolving?: boolean;
  terminating?: boolean;
  workloadEvent?: WorkloadEvent;
  execWaiting?: boolean;
  updateStatusAt?: number;
}

export interface RelationFacts {
  id: number;
  endpoint: string;
  peer: boolean;
  /** The providing side of `juju-info`, which takes part but runs no hooks. */
  silent: boolean;
  dying: boolean;
  forced: boolean;
  members: Map<string, { incarnation: number; version: number }>;
  applicationVersion?: number;
  link: Link;
}

export interface Facts extends UnitSurroundings {
  dying: boolean;
  forced: boolean;
  /** The unit is being removed by force and the timeout has passed, so it runs no more hooks. */
  abandoned: boolean;
  term?: number;
  leaderSettings: number;
  config: string;
  relations: RelationFacts[];
  secrets: SecretDuties;
  action?: { action: string; id: number };
}

export function remoteApplicationBag(ledgers: Ledgers, { record, remote }: Link): Bag | undefined {
  if (record.external) return record.external.bag.version > 0 ? record.external.bag : undefined;
  const bags = remote.application && ledgers.application(remote.application)?.bags;
  return bags && remote.bagKey !== undefined ? own(bags, remote.bagKey) : undefined;
}

export function relationFacts(ledgers: Ledgers, link: Link, self: UnitLedger): RelationFacts {
  const { id, endpoint, record, remote } = link;
  const members: RelationFacts['members'] = new Map();
  if (remote.application && remote.id !== undefined && remote.bagKey !== undefined) {
    for (const { number, incarnation, told, bags } of ledgers.liveUnits(remote.application)) {
      if (!told.relations[remote.id] || (record.peer && number === self.number)) continue;
      members.set(unitName(remote.name, number), { incarnation, version: own(bags, remote.bagKey)?.version ?? 0 });
    }
  }
  // Keep a known member whose ledger is lost, so that the loss does not look like a departure.
  const known = self.told.relations[id];
  for (const [name, { incarnation, version = 0 }] of Object.entries(known?.members ?? {})) {
    if (!members.has(name) && isUnaccountedFor(ledgers, remote.application ?? '', splitUnit(name)?.number ?? 0))
      members.set(name, { incarnation, version });
  }
  const isLost = remote.application !== undefined && !ledgers.application(remote.application);
  return {
    id,
    endpoint,
    peer: record.peer === true,
    silent: endpoint === 'juju-info' && record.interface === 'juju-info' && !declaresJujuInfo(ledgers, link),
    dying: record.dying !== undefined,
    forced: record.dying?.forcedAt !== undefined,
    members,
    applicationVersion: isLost ? known?.applicationVersion : remoteApplicationBag(ledgers, link)?.version,
    link,
  };
}

function declaresJujuInfo(ledgers: Ledgers, { application }: Link): boolean {
  const app = ledgers.application(application);
  return app?.revisions[app.accepted.revision]?.charm.endpoints['juju-info'] !== undefined;
}

// Caches config digests. One is needed whenever a unit asks for work, and its inputs seldom change.
const configDigests = new WeakMap<Accepted, WeakMap<Charm, string>>();

export function configDigest(accepted: Accepted, around: Pick<Revision, 'charm' | 'keptConfig'>): string {
  const { charm } = around;
  const byCharm = configDigests.get(accepted) ?? new WeakMap();
  const digest =
    byCharm.get(charm) ?? fingerprint([configFor(around, accepted), accepted.trust, accepted.clusterRoles.toSorted()]);
  configDigests.set(accepted, byCharm.set(charm, digest));
  return digest;
}

function waitingAction(app: ApplicationLedger, unit: number, leads: boolean, boot: string): Facts['action'] {
  const [first] = Object.entries(app.actions)
    .filter(([, { finished, started, unit: target }]) => {
      if (finished) return false;
      // Hand a started action out again only to the same agent process: it is asking for work, so it never got the job.
      if (started) return started.unit === unit && started.boot === boot;
      return target === 'leader' ? leads : target === unit;
    })
    .sort(([, a], [, b]) => a.id - b.id);
  return first && { action: first[0], id: first[1].id };
}

export function factsFor(ledgers: Ledgers, app: ApplicationLedger, unit: UnitLedger, around: UnitSurroundings): Facts {
  const member = app.roster[unit.number];
  const term = leaderTerm(app, unit);
  const dying = member?.incarnation !== unit.incarnation || member.dying !== undefined;
  // Leave out relations on endpoints that this pod's charm lacks, as it may in a rollout.
  const links = ledgers
    .links(unit.application)
    .filter(({ endpoint }) => endpoint === 'juju-info' || own(around.charm.endpoints, endpoint));
  return {
    ...around,
    dying,
    forced: dying && around.removal.force,
    abandoned: member?.dying !== undefined && isOverdue(member.dying, around.removal, around.now),
    term,
    leaderSettings: app.leaderSettings?.version ?? 0,
    config: `${configDigest(app.accepted, around)}@${around.address}${around.edits ? `+${around.edits}` : ''}`,
    relations: links.map((link) => relationFacts(ledgers, link, unit)),
    secrets: secretDuties(ledgers, app, unit, around.now),
    action: waitingAction(app, unit.number, term !== undefined, around.boot),
  };
}
