/** How a hook that has run changes what its unit has been told. */

import { without } from '../../api/records.ts';
import type { Told } from '../ledger/ledger.ts';
import { toldAfterRelationHook } from '../relations/hooks.ts';
import type { Hook, Seen } from './hook.ts';

export const nothingTold: Told = { workloads: [], stores: [], relations: {} };

export function toldAfter(told: Told, hook: Hook, seen: Seen, now: number): Told {
  if ('relation' in hook) {
    const before = told.relations[hook.relation];
    const after = before && toldAfterRelationHook(before, hook, seen.version);
    const relations = after ? { ...told.relations, [hook.relation]: after } : without(told.relations, hook.relation);
    return { ...told, relations };
  }
  const leaderSettings = { version: seen.leaderSettings, boot: seen.boot };
  switch (hook.kind) {
    case 'install':
      return { ...told, installedAt: now, pod: seen.pod };
    case 'upgrade-charm':
      return {
        ...told,
        pod: seen.pod,
        // A unit that never started goes on with its set-up, which ends in the same two hooks.
        queued: told.started ? 'config-changed' : undefined,
        config: told.started ? told.config : undefined,
        startedBoot: undefined,
        stopped: undefined,
        workloads: [],
      };
    case 'config-changed':
      return { ...told, config: seen.config, queued: told.startedBoot === undefined ? 'start' : undefined };
    case 'start':
      return { ...told, started: true, startedBoot: seen.boot, queued: undefined, stopped: undefined };
    case 'stop':
      return { ...told, stopped: seen.dying ? 'for-good' : 'with-pod' };
    case 'remove':
      return { ...told, relations: {} };
    case 'leader-elected':
      return { ...told, leaderTerm: seen.term, leaderSettings };
    case 'leader-settings-changed':
      return { ...told, leaderSettings };
    case 'storage-attached': {
      const owed = told.replacedStores?.filter((store) => store !== hook.store);
      const stores = [...new Set([...told.stores, hook.store])];
      return { ...told, stores, replacedStores: owed?.length ? owed : undefined };
    }
    case 'storage-detaching':
      return { ...told, stores: told.stores.filter((store) => store !== hook.store) };
    case 'pebble-ready':
      return told.workloads.includes(hook.container)
        ? told
        : { ...told, workloads: [...told.workloads, hook.container] };
    default:
      return told;
  }
}
