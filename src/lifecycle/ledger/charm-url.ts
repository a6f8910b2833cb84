/** Juju's name for one revision of a charm, which the charm finds in its `.juju-charm` file. */
import type { Revision } from './ledger.ts';

/** Charmhub's number, or else the one that its application gave it. */
export const revisionNumber = ({ charmhub, localNumber }: Revision): number => charmhub?.revision ?? localNumber ?? 0;

/** To a charm, every source but Charmhub is `local`. */
export function charmUrl(revision: Revision, architecture: string): string {
  const source = revision.charmhub ? `ch:${architecture}/` : 'local:';
  return `${source}${revision.charm.name}-${revisionNumber(revision)}`;
}
