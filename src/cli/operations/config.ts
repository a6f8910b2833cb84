/** Reads and changes an application's options. */
import type { Application } from '../../api/application.ts';
import { byText, own } from '../../api/records.ts';
import type { Charm } from '../../charm/charm.ts';
import { checkConfig, isTextOption } from '../../charm/config.ts';
import { suggest } from '../../charm/suggest.ts';
import { applications } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, applyChange, type Change } from '../cluster/change.ts';
import { runningCharm, type StateOptions } from '../cluster/ledgers.ts';
import { find, type Session } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';
import { type Reading, respelled, withText } from '../manifests/reading.ts';

export interface ConfigEdit {
  /** Text is converted to the option's type. */
  values?: Record<string, unknown>;
  /** Options from a YAML file. `values` override them. */
  file?: Reading;
  /** Options to put back to their defaults. */
  reset?: string[];
}

export interface Setting {
  value?: unknown;
  type?: string;
  /** `default`, `user`, `unset`, or the Secret that it comes from, whose value is never shown. */
  source: string;
}

/** Without the charm, only the options that the spec sets are known. */
export function settingsOf(
  { spec: { config = {}, configFrom = {} } }: Application,
  charm?: Charm,
): Map<string, Setting> {
  const setting = (name: string): Setting => {
    const { type, default: fallback } = own(charm?.options ?? {}, name) ?? {};
    const from = own(configFrom, name);
    const value = own(config, name) ?? undefined;
    if (from) return { type, source: `secret/${from.secretName}` };
    if (value !== undefined) return { value, type, source: 'user' };
    return { value: fallback, type, source: fallback === undefined ? 'unset' : 'default' };
  };
  const names = Object.keys({ ...charm?.options, ...config, ...configFrom }).sort(byText);
  return new Map(names.map((name) => [name, setting(name)]));
}

/** The named options, or all of them if `names` is empty. */
export async function readConfig(
  session: Session,
  application: string,
  names: string[],
  options: StateOptions,
): Promise<[string, Setting][]> {
  const app = await find(session, applications, application);
  const charm = await runningCharm(session, app, options);
  const all = settingsOf(app, charm);
  return (names.length > 0 ? names : [...all.keys()]).map((name): [string, Setting] => {
    const setting = all.get(name);
    if (setting) return [name, setting];
    const lacks = charm ? 'has no option' : 'does not set the option';
    throw new Error(`${app.metadata.name} ${lacks} ${JSON.stringify(name)}; ${suggest(name, [...all.keys()])}`);
  });
}

/** Without the charm, a value that may be text is sent as text. The operator converts it to the option's type. */
export function valuesFor(charm: Charm | undefined, written: Reading): Record<string, unknown> {
  const doubtful = respelled(written).map(([option]) => option);
  const isText = (option: string) => (charm ? isTextOption(charm, option) : doubtful.includes(option));
  return withText(written, ([option = '']) => isText(option)) as Record<string, unknown>;
}

export async function prepareConfig(
  session: Session,
  application: string,
  { values, file, reset = [] }: ConfigEdit,
  options: StateOptions,
): Promise<Change<Application>> {
  const before = await find(session, applications, application);
  const charm = await runningCharm(session, before, options);
  const given = { ...(file && valuesFor(charm, file)), ...values };
  const both = reset.find((option) => Object.hasOwn(given, option));
  if (both) throw new Error(`${both} is both set and reset: keep one`);
  const nulls = (names: string[]) => Object.fromEntries(names.map((option) => [option, null]));
  // An option that the spec sets can be reset even if the charm lacks it, since that is how such a spec is fixed.
  const isSet = (option: string) => Object.hasOwn({ ...before.spec.config, ...before.spec.configFrom }, option);
  const checked = charm && checkConfig(charm, { ...given, ...nulls(reset.filter((option) => !isSet(option))) });
  const spec = patched(before.spec, {
    config: { ...given, ...checked, ...nulls(reset) },
    configFrom: before.spec.configFrom && nulls(reset),
  });
  return { resource: applications, before, after: { ...before, spec } };
}

export async function setConfig(
  session: Session,
  application: string,
  edit: ConfigEdit,
  options: StateOptions & ApplyOptions,
): Promise<Applied<Application>> {
  return applyChange(session, await prepareConfig(session, application, edit, options), options);
}
