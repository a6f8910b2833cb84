/** Decides which of a bundle's applications are trusted. */
import type { BundleApplication } from '../bundle/read.ts';
import { trustFrom } from './commands/config.ts';

/** Juju takes `trust` as a field, or else among the options. Undefined if the bundle says nothing. */
export function asksForTrust({ trust, options }: BundleApplication): boolean | undefined {
  const option = trustFrom(options?.trust ?? undefined);
  return trust ?? (option && option === 'Cluster');
}

/** Only `--trust` gives it, but a bundle may take it away. Undefined leaves an application as it is. */
export function trustFor(app: BundleApplication, flags: { trust?: boolean }): boolean | undefined {
  const asks = asksForTrust(app);
  return asks && !flags.trust ? undefined : asks;
}
