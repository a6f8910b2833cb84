/** What is said and refused on a cluster where any charm can read the ledgers. */
import type { Application } from '../../api/application.ts';
import { Refusal, type Verdict } from '../../api/verdict.ts';
import type { Revision } from '../../lifecycle/ledger/ledger.ts';
import { revisionKey } from '../../workload/spec/acceptance.ts';
import type { View } from '../context.ts';

const cause =
  "this cluster's RBAC is off, or lets every ServiceAccount read Secrets, so any charm can read all models' passwords";
const fix = "enforce RBAC (microk8s enable rbac), or have an administrator set the chart's acceptUnenforcedRbac";

/**
 * Throws a Refusal unless the application already runs this charm. One that does goes on, and can be changed and removed:
 * to stop it would take a database down, and hide nothing that it could not have read already.
 */
export function checkMayStart(view: View, { metadata }: Application, revision: Revision): void {
  if (!view.ledgersAreOpen) return;
  const app = view.ledgers.named(metadata.namespace ?? '', metadata.name);
  const isNewHere = app?.restored && !view.cluster.statefulSets.get(metadata);
  if (app?.revisions[revisionKey(revision)] && !isNewHere) return;
  throw new Refusal('RbacNotEnforced', `no new charm starts, because ${cause}: ${fix}`);
}

/** Adds a warning to a Model's verdict. It stays Ready, or an upgrade of Hookline would fail every sync that waits for it. */
export const withRbacWarning = (view: View, verdict: Verdict): Verdict =>
  view.ledgersAreOpen && !verdict.message.includes(cause)
    ? { ...verdict, message: `${verdict.message}; warning: ${cause}: ${fix}` }
    : verdict;
