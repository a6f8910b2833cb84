/** Opens a session on the model that Juju's flags and variables name. */
import type { Model } from '../../api/model.ts';
import { defaultStateNamespace } from '../../api/names.ts';
import type { ApplyOptions } from '../cluster/change.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { getModel } from '../cluster/models.ts';
import { connectSession, type FrontEnd, noSuchModel, type Session } from '../cluster/session.ts';
import { interruptible } from '../terminal/session.ts';
import { note } from '../terminal/terminal.ts';
import { currentModel } from './current-model.ts';
import { checkController, modelNamed } from './names.ts';

/** The flags that any command may have. */
export interface Options {
  model?: string;
  controller?: string;
  format?: string;
  output?: string;
  quiet?: boolean;
  verbose?: boolean;
}

export const state: StateOptions = { stateNamespace: process.env.HOOKLINE_STATE_NAMESPACE || defaultStateNamespace };

/** For a change that needs no download. The operator accepts one at once, unless it is away. */
export const promptly: ApplyOptions = { timeout: '2m' };

/** Says what a command has done. That goes to stderr, as in Juju. */
export function inform({ quiet }: Options, message: string): void {
  if (!quiet) note(message);
}

export const warn = (message: string): void => note(`WARNING ${message}`);

function frontEnd(options: Options): FrontEnd {
  const warned = new Set<string>();
  return {
    interruptible,
    onProgress({ kind, message }) {
      if (kind === 'warning' && !warned.has(message)) warn(message);
      if (kind === 'warning') warned.add(message);
      else if (kind !== 'step' || options.verbose) inform(options, message);
    },
  };
}

/** Sends no request, so the model may not exist. */
export async function openModel(options: Options, named = options.model): Promise<Session> {
  checkController(options.controller);
  const model = modelNamed(named, process.env.JUJU_MODEL);
  const session = await connectSession({}, frontEnd(options));
  return { ...session, namespace: model ?? currentModel(session.kube) };
}

export async function modelOf({ kube, namespace }: Session): Promise<Model> {
  const model = await getModel(kube, namespace);
  if (!model) throw noSuchModel(namespace);
  return model;
}
