import type { Trust } from '../../api/fields.ts';
import { prepareTrust, setTrust } from '../operations/trust.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { openSession } from '../terminal/session.ts';

export async function trust(
  options: WriteOptions & { clusterRole?: string[] },
  name: string,
  level: Trust,
): Promise<void> {
  const rights = { trust: level, clusterRoles: options.clusterRole };
  const session = await openSession(options);
  if (options.dryRun) return printDryRun(await prepareTrust(session, name, rights), options);
  await reportChange(session, await setTrust(session, name, rights, options), options);
}
