/** How Juju names the charm that an application runs. No I/O. */
import type { Application } from '../../../api/application.ts';
import { revisionNumber } from '../../../lifecycle/ledger/charm-url.ts';
import type { Revision } from '../../../lifecycle/ledger/ledger.ts';

export function charmFields({ spec, status }: Application, revision: Revision | undefined) {
  const name = revision?.charm.name ?? spec.charm.charmhub?.name ?? '';
  const isPublished = revision ? revision.charmhub !== undefined : spec.charm.charmhub !== undefined;
  const number = revision ? revisionNumber(revision) : 0;
  const [system, channel] = status?.charm?.base?.split('@') ?? [];
  return {
    charm: isPublished ? name : `local:${name}-${number}`,
    base: system ? { name: system, channel } : undefined,
    'charm-origin': isPublished ? 'charmhub' : 'local',
    'charm-name': name,
    'charm-rev': number,
    'charm-channel': revision?.charmhub?.channel,
  };
}

/** Every endpoint is in Juju's default space. */
export function bindingsOf({ charm }: Revision): Record<string, string> {
  const names = ['', ...Object.keys(charm.endpoints), ...charm.extraBindings];
  return Object.fromEntries(names.sort().map((name) => [name, 'alpha']));
}
