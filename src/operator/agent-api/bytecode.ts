/**
 * Keeps the Python bytecode that one pod has compiled for the application's later pods. It is code that they will run,
 * so it goes to no other application, and comes only from a pod that has yet to start its workload.
 */
import type { Readable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import type { Holding } from '../../charm/sources/cache.ts';
import {
  type ApplicationLedger,
  applicationKey,
  archiveDigest,
  type Revision,
  revisionOf,
} from '../../lifecycle/ledger/ledger.ts';
import type { Operator } from '../context.ts';
import { type Caller, ledgersOf } from './caller.ts';
import type { Content } from './downloads.ts';

/** The digest of each archive, by its holder. It is lost with this process, and the next new pod then compiles. */
export type BytecodeIndex = LRUCache<string, string>;
export const newBytecodeIndex = (): BytecodeIndex => new LRUCache({ max: 10_000 });

const holderOf = (app: ApplicationLedger, revision: Revision): string =>
  `bytecode ${applicationKey(app)} ${archiveDigest(revision)} ${revision.base ?? ''}`;

export function heldBytecode(op: Operator, app: ApplicationLedger, revision: Revision): Holding | undefined {
  const holder = holderOf(app, revision);
  const sha256 = op.bytecode.get(holder);
  return sha256 && op.charms.holds({ sha256, holder }) ? { sha256, holder } : undefined;
}

export async function bytecodeFor(op: Operator, caller: Caller): Promise<Content> {
  const app = ledgersOf(op, caller)?.app;
  const holding = app && heldBytecode(op, app, revisionOf(app, caller.pod));
  const path = holding && op.charms.pathOf(holding);
  return path ? { path } : undefined;
}

/** Pods that start together all offer theirs. The first is kept, and the others are no fault. */
export async function takeBytecode(op: Operator, caller: Caller, sha256: string, body: Readable): Promise<void> {
  const stored = ledgersOf(op, caller);
  if (!stored) return;
  const { app, unit } = stored;
  const revision = revisionOf(app, caller.pod);
  const hasStarted = unit.told.pod === caller.uid && unit.told.startedBoot !== undefined;
  if (hasStarted || heldBytecode(op, app, revision)) return;
  const holder = holderOf(app, revision);
  await op.charms.takeCopy({ sha256, holder }, body);
  if (!heldBytecode(op, app, revision)) op.bytecode.set(holder, sha256);
}
