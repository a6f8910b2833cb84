/** Waits for a unit's hooks and actions, and runs each on the user's terminal: a shell in its place, or the charm. */
import { Transform } from 'node:stream';
import { splitUnit } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import { suggest } from '../../charm/suggest.ts';
import { ifAllowed } from '../../kube/errors.ts';
import type { ExecStreams } from '../../kube/exec.ts';
import { applications } from '../../kube/resources.ts';
import { hookNamesOf } from '../../lifecycle/hooks/hook-names.ts';
import type { DebugEvent, DebugOptions } from '../../protocol/attach.ts';
import { isInError } from '../../views/history.ts';
import { jujuName } from '../../views/names.ts';
import { attach } from '../cluster/attach.ts';
import { runningCharm, type StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { findRunningUnit } from './exec.ts';

/** Ctrl-C and Ctrl-D, which end the session while no hook is held. */
const leavingKeys = [0x03, 0x04];

/** A name that the charm lacks would be waited for in vain. Without the right to read ledgers, any is taken. */
async function checkNames(session: Session, unit: Unit, names: string[], state: StateOptions): Promise<void> {
  if (names.length === 0) return;
  const ref = { namespace: session.namespace, name: splitUnit(unit.metadata.name)?.application ?? '' };
  const application = await ifAllowed(session.kube.get(applications, ref));
  const charm = application && (await runningCharm(session, application, state));
  const known = charm ? [...hookNamesOf(charm), ...Object.keys(charm.actions)] : names;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new Error(`${jujuName(unit)} has no hook or action ${JSON.stringify(unknown)}; ${suggest(unknown, known)}`);
}

function describe(event: DebugEvent, unit: Unit, { names, at }: DebugOptions): string {
  const awaited = names.length > 0 ? names.join(', ') : 'any hook or action';
  const waiting = `waiting for ${awaited} on ${jujuName(unit)}; Ctrl-C leaves`;
  if (event.kind === 'waiting')
    return isInError(unit)
      ? `${waiting}\nits failed hook comes with the next retry, or at once if you resolve it`
      : waiting;
  if (event.kind === 'released')
    return `${event.name} ended: ${event.cause ?? `exit code ${event.exitCode}`}\n${waiting}`;
  if (at !== undefined) return `running ${event.name} with JUJU_DEBUG_AT=${at}`;
  return `this shell is ${event.name}: ./dispatch runs the charm, \`exit 0\` commits, and \`exit 1\` fails it`;
}

export interface DebugRequest extends DebugOptions, StateOptions {}

/** Returns when the user leaves. `streams` must be a terminal in raw mode. */
export async function debugUnit(
  session: Session,
  name: string,
  { names, at, ...state }: DebugRequest,
  streams: ExecStreams,
): Promise<void> {
  const unit = await findRunningUnit(session, name);
  await checkNames(session, unit, names, state);

  const debug = { names, at };
  const left = new AbortController();
  let isHolding = false;
  const keys = new Transform({
    transform(chunk: Buffer, _, done) {
      if (!isHolding && leavingKeys.some((key) => chunk.includes(key))) left.abort();
      done(null, chunk);
    },
  });
  const onDebug = (event: DebugEvent) => {
    isHolding = event.kind === 'holding';
    session.onProgress({ kind: 'notice', message: describe(event, unit, debug) });
  };
  streams.stdin?.pipe(keys);
  try {
    const { complaint } = await attach(
      session,
      unit,
      { debug, onDebug },
      { ...streams, stdin: keys, signal: left.signal },
    );
    throw new Error(`the debug session is over: ${complaint ?? 'its container has stopped'}`);
  } catch (error) {
    if (!left.signal.aborted) throw error;
  } finally {
    streams.stdin?.unpipe(keys);
    // The cursor is still behind the prompt of the hook that was cut off.
    if (isHolding) streams.stdout.write('\n');
  }
}
