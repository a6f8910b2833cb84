/** What a new charm takes from those that its application ran before: its number and its base. */
import { type BasePreference, baseOf, basesOn, rankBases } from '../../charm/bases.ts';
import { type ApplicationLedger, archiveDigest, type Revision } from '../../lifecycle/ledger/ledger.ts';
import { type ImageSettings, imageOfBase } from '../objects/images.ts';

export function basePreference(app: ApplicationLedger | undefined, images: ImageSettings): BasePreference {
  const revision = app?.revisions[app.accepted.revision];
  return {
    running: revision && baseOf(revision, images.architecture),
    hasImage: (base) => imageOfBase(base, images.charmBases) !== undefined,
  };
}

/**
 * Gives a charm from outside Charmhub its number and its base. An archive that the ledger still holds keeps both, since
 * pods may be running it, and would not restart.
 */
export function succeeding(app: ApplicationLedger | undefined, revision: Revision, images: ImageSettings): Revision {
  if (revision.charmhub) return revision;
  const held = [app?.revisions[app.accepted.revision], ...Object.values(app?.revisions ?? {})].find(
    (other) => other && archiveDigest(other) === archiveDigest(revision),
  );
  if (held) return { ...revision, localNumber: held.localNumber, base: held.base };
  const [base] = rankBases(basesOn(revision.charm, images.architecture), basePreference(app, images));
  return { ...revision, localNumber: app && (app.lastLocalNumber ?? 0) + 1, base };
}
