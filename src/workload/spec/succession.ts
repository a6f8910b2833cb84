/** What a new charm takes from those that its application ran before: its number and its base. */
import type { Application } from '../../api/application.ts';
import { annotations } from '../../api/names.ts';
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

function nextNumber(app: ApplicationLedger | undefined): number | undefined {
  const hasRunOne = app?.lastLocalNumber || Object.values(app?.revisions ?? {}).some(({ charmhub }) => !charmhub);
  return hasRunOne ? (app?.lastLocalNumber ?? 0) + 1 : undefined;
}

/**
 * Gives a charm from outside Charmhub its number and its base. An archive that the ledger still holds keeps both, since
 * pods may be running it, and would not restart. A roll restarts them all, so to the charm it is a refresh.
 */
export function succeeding(
  app: ApplicationLedger | undefined,
  { object, revision, images }: { object: Application; revision: Revision; images: ImageSettings },
): Revision {
  if (revision.charmhub) return revision;
  const held = [app?.revisions[app.accepted.revision], ...Object.values(app?.revisions ?? {})].find(
    (other) => other && archiveDigest(other) === archiveDigest(revision),
  );
  if (!held) {
    const [base] = rankBases(basesOn(revision.charm, images.architecture), basePreference(app, images));
    return { ...revision, localNumber: nextNumber(app), base };
  }
  const roll = object.metadata.annotations?.[annotations.roll];
  const rolls = roll !== undefined && roll !== app?.accepted.template.pod.metadata?.annotations?.[annotations.roll];
  return { ...revision, localNumber: rolls ? nextNumber(app) : held.localNumber, base: held.base };
}
