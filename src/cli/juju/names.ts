/** Juju's ways to name a model and an offer. Here there is one controller, one cloud and one user: the kubeconfig's. */
import { applicationName, modelName } from '../../api/names.ts';
import { UsageError } from './flags.ts';

export const user = 'admin';
export const cloud = 'kubernetes';

/** A suite that has a controller's name written into it can give that name to this one. */
export const controllerName = (): string => process.env.JUJU_CONTROLLER || 'hookline';

export function checkController(name: string | undefined): void {
  if (!name || name === controllerName()) return;
  const fix = `set JUJU_CONTROLLER=${name} to call it that`;
  throw new Error(`controller ${name} not found: the only one is the kubeconfig's cluster; ${fix}`);
}

export function checkUser(name: string | undefined): void {
  if (name && name !== user)
    throw new Error(`user ${name} not found: every model is ${user}'s, and RBAC decides who may use it`);
}

/** Reads `[CONTROLLER:][USER/]MODEL`. */
export function parseModel(text: string): string {
  const [, controller, owner, model = ''] = /^(?:([^:]*):)?(?:([^/]*)\/)?(.*)$/s.exec(text) ?? [];
  checkController(controller);
  checkUser(owner);
  if (new RegExp(`^${modelName}$`).test(model)) return model;
  throw new UsageError(
    `${JSON.stringify(model)} is not a valid model name: use lower-case letters, digits and hyphens`,
  );
}

/** Undefined for the current model. An empty argument is refused, as it is most likely a script's unset variable. */
export function modelNamed(argument: string | undefined, variable: string | undefined): string | undefined {
  const text = argument ?? (variable || undefined);
  return text === undefined ? undefined : parseModel(text);
}

export interface OfferAddress {
  model: string;
  name: string;
  /** What follows the name, after a colon. */
  endpoint?: string;
}

/** Reads `[CONTROLLER:][USER/]MODEL.NAME[:ENDPOINT]`. Undefined if the text names no model. */
export function parseOffer(text: string): OfferAddress | undefined {
  const [, model, name = '', endpoint] = /^(.+)\.([^.:]+)(?::([^.]*))?$/s.exec(text) ?? [];
  return model === undefined ? undefined : { model: parseModel(model), name: checkName(name, 'offer'), endpoint };
}

export const offerUrl = ({ model, name }: OfferAddress): string => `${user}/${model}.${name}`;

/** For the names that Juju spells like an application's. */
export function checkName(name: string, kind: string): string {
  if (name.length <= 63 && new RegExp(`^${applicationName}$`).test(name)) return name;
  throw new UsageError(`${JSON.stringify(name)} is not a valid ${kind} name`);
}
