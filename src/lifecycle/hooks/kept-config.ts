/**
 * The config of pods that still run an earlier charm. They keep the last values of options that the new charm lacks.
 */

import { keepOnly, mapValues, own } from '../../api/records.ts';
import { effectiveConfig } from '../../charm/config.ts';
import type { ConfigValue } from '../../protocol/job.ts';
import type { Accepted, ApplicationLedger, Revision } from '../ledger/ledger.ts';

export const configFor = (
  { charm, keptConfig }: Pick<Revision, 'charm' | 'keptConfig'>,
  accepted: Accepted,
): Record<string, ConfigValue | null> => ({ ...effectiveConfig(charm, accepted.config), ...keptConfig });

/** The application's revisions, once `next` is the accepted one. */
export function revisionsWith(app: ApplicationLedger, key: string, next: Revision): ApplicationLedger['revisions'] {
  const superseded = (revision: Revision): Revision => {
    const isDropped = (option: string) =>
      own(next.charm.options, option)?.type !== own(revision.charm.options, option)?.type;
    const kept = keepOnly(configFor(revision, app.accepted), (_, option) => isDropped(option));
    return { ...revision, keptConfig: Object.keys(kept).length > 0 ? kept : undefined };
  };
  const others = key === app.accepted.revision ? app.revisions : mapValues(app.revisions, superseded);
  return { ...others, [key]: next };
}

export const isKeptOption = ({ revisions }: ApplicationLedger, option: string): boolean =>
  Object.values(revisions).some(({ keptConfig = {} }) => Object.hasOwn(keptConfig, option));
