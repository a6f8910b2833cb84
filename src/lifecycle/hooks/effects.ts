/** Applies the writes that a job buffered. Each is checked here, because the charm could have forged it. */

import { own } from '../../api/records.ts';
import type { Value } from '../../protocol/job.ts';
import { limits } from '../../protocol/limits.ts';
import type { Effects } from '../../protocol/requests.ts';
import type { ApplicationLedger, Bags, UnitLedger } from '../ledger/ledger.ts';
import { changeBag, changeValue, totalBytes } from '../ledger/values.ts';
import type { Link } from '../relations/link.ts';
import { addressKeys } from '../relations/scope.ts';
import { type Author, applySecretChanges } from '../secrets/changes.ts';
import { CommitRefused } from './commit-refused.ts';
import type { Ticket } from './hook.ts';
import { pendingStorageAfter } from './storage-instances.ts';

export interface Written {
  unit: UnitLedger;
  app: ApplicationLedger;
}

/** As in Juju, each `config-changed` also puts the unit's address back in its databags. */
export function withAddresses(effects: Effects, { task, seen }: Ticket, unit: UnitLedger): Effects {
  if (task.kind !== 'hook' || task.hook.kind !== 'config-changed') return effects;
  const addresses = Object.keys(unit.told.relations).map((id) => ({ id: Number(id), unit: addressKeys(seen.address) }));
  return { ...effects, relations: [...addresses, ...(effects.relations ?? [])] };
}

/** The stored values that applying these effects has to read. */
export function valuesTouched({ unit, app }: Written, links: Link[], effects: Effects): Value[] {
  const bags = (effects.relations ?? []).flatMap((write) => {
    const key = links.find(({ id }) => id === write.id)?.bagKey ?? '';
    return [write.unit && own(unit.bags, key)?.value, write.application && own(app.bags, key)?.value];
  });
  return [...new Set([...bags, effects.state && unit.state])].filter((value) => value !== undefined);
}

function bagsAfter(
  before: Bags,
  side: 'unit' | 'application',
  unit: UnitLedger,
  effects: Effects,
  author: Author,
): Bags {
  let bags = before;
  // Each bag is rewritten once, however many entries name it.
  for (const [id, writes] of Map.groupBy(effects.relations ?? [], (write) => write.id)) {
    const changes = writes.flatMap((write) => write[side] ?? []);
    const link = author.links.find((other) => other.id === id);
    // Drop writes to a relation that was removed by force while the job ran. Nobody is left to read them.
    if (changes.length === 0 || !link || !unit.told.relations[id]) continue;
    if (side === 'application' && !author.leads)
      throw new CommitRefused('cannot write relation settings: not the leader');
    const bag = changeBag(own(bags, link.bagKey), changes, author.values);
    if (bag && bag !== own(bags, link.bagKey)) bags = { ...bags, [link.bagKey]: bag };
  }
  refuseGrowth(`the ${side}'s databags`, limits.databags, totalBytes, before, bags);
  return bags;
}

/** Refuses a change that grows a value past its limit. A value that is already over the limit may still shrink. */
function refuseGrowth<T>(what: string, limit: number, sizeOf: (value: T) => number, before: T, after: T): void {
  const size = after === before ? 0 : sizeOf(after);
  if (size > limit && size > sizeOf(before))
    throw new CommitRefused(`${what} would take ${size} bytes, over the limit of ${limit}`);
}

const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

const secretBytes = (secrets: ApplicationLedger['secrets']): number =>
  Object.values(secrets)
    .flatMap(({ revisions }) => Object.values(revisions))
    .reduce((sum, { content }) => sum + content.bytes, 0);

/**
 * The secret revisions that the unit tracks. If the hook set a secret and read it back with `--refresh`, that is the
 * new revision.
 */
function trackingAfter(
  { tracking }: UnitLedger,
  secrets: ApplicationLedger['secrets'],
  effects: Effects,
): UnitLedger['tracking'] {
  const moved = (effects.secrets ?? []).flatMap((change) => {
    const latest = change.op === 'set' && change.track ? secrets[change.id]?.latest : undefined;
    return latest ? [[change.id, { ...tracking[change.id], revision: latest, announced: latest }]] : [];
  });
  return moved.length > 0 ? { ...tracking, ...Object.fromEntries(moved) } : tracking;
}

export function applyEffects({ unit, app }: Written, effects: Effects, author: Author): Written {
  if (effects.ports && 'icmp' in effects.ports) throw new CommitRefused('icmp is not supported for k8s applications');
  if (Object.keys(effects.ports ?? {}).some((port) => Number.parseInt(port, 10) > 65535)) {
    throw new CommitRefused('a port must be between 1 and 65535');
  }
  const state = effects.state?.length ? changeValue(unit.state, effects.state, author.values) : unit.state;
  const secrets = applySecretChanges(app.secrets, effects.secrets ?? [], author);
  const ports = effects.ports ?? unit.ports;
  refuseGrowth("the unit's state", limits.state, (value) => value?.bytes ?? 0, unit.state, state);
  refuseGrowth("the unit's ports", limits.ports, jsonBytes, unit.ports, ports);
  refuseGrowth("the revisions of the application's secrets", limits.secrets, secretBytes, app.secrets, secrets);
  refuseGrowth("the records of the application's secrets", limits.secretRecords, jsonBytes, app.secrets, secrets);
  const tracking = trackingAfter(unit, secrets, effects);
  return {
    unit: {
      ...unit,
      state,
      tracking,
      ports,
      pendingStorage: pendingStorageAfter(app, unit, effects.storage),
      bags: bagsAfter(unit.bags, 'unit', unit, effects, author),
    },
    app: { ...app, secrets, bags: bagsAfter(app.bags, 'application', unit, effects, author) },
  };
}
