/** `attach-resource`, `debug-hooks` and `debug-code`. */
import { applications } from '../../../kube/resources.ts';
import { assignments } from '../../arguments/assignments.ts';
import { runningCharm } from '../../cluster/ledgers.ts';
import { chooseResources } from '../../cluster/resources.ts';
import { find } from '../../cluster/session.ts';
import { attachResources } from '../../operations/attach-resource.ts';
import { debugUnit } from '../../operations/debug.ts';
import { withTerminal } from '../../terminal/interactive.ts';
import { type Options, openModel, state } from '../session.ts';

export async function attachResource(options: Options, application: string, resource: string): Promise<void> {
  const given = Object.fromEntries(assignments([resource], 'NAME=FILE or NAME=IMAGE'));
  const session = await openModel(options);
  const charm = await runningCharm(session, await find(session, applications, application), state);
  await attachResources(session, application, await chooseResources(given, charm));
}

/** Only `debug-code` has `at`. */
export async function debug(options: Options & { at?: string }, unit: string, names: string[]): Promise<void> {
  const session = await openModel(options);
  // In Juju `*` stands for every hook.
  const request = { names: names.includes('*') ? [] : names, at: options.at, ...state };
  await withTerminal((streams) => debugUnit(session, unit, request, streams));
}
