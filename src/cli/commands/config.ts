import type { Application } from '../../api/application.ts';
import { toJson } from '../../api/json.ts';
import { byText, own } from '../../api/records.ts';
import type { Charm } from '../../charm/charm.ts';
import { checkConfig, isTextOption } from '../../charm/config.ts';
import { suggest } from '../../charm/suggest.ts';
import { isRecord } from '../../charm/yaml.ts';
import { applications } from '../../kube/resources.ts';
import { assignments } from '../arguments/assignments.ts';
import { makeChange, type WriteOptions } from '../cluster/change.ts';
import { runningCharm, type StateOptions } from '../cluster/ledgers.ts';
import { find, openSession } from '../cluster/session.ts';
import { patched } from '../manifests/merge-patch.ts';
import { partOf, type Reading, respelled, withText } from '../manifests/reading.ts';
import { readMapping } from '../manifests/yaml-file.ts';
import { printData } from '../terminal/output.ts';
import { passOn, table } from '../terminal/terminal.ts';

interface ConfigOptions extends WriteOptions, StateOptions {
  reset?: string[];
  file?: string;
}

interface Setting {
  value?: unknown;
  type?: string;
  /** `default`, `user`, `unset`, or the Secret that it comes from, whose value is never shown. */
  source: string;
}

/** Without the charm, only the options that the spec sets are known. */
function settingsOf({ spec: { config = {}, configFrom = {} } }: Application, charm?: Charm): Map<string, Setting> {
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

function show(app: Application, charm: Charm | undefined, names: string[], { output }: ConfigOptions): void {
  const all = settingsOf(app, charm);
  const chosen = (names.length > 0 ? names : [...all.keys()]).map((name): [string, Setting] => {
    const setting = all.get(name);
    if (setting) return [name, setting];
    const lacks = charm ? 'has no option' : 'does not set the option';
    throw new Error(`${app.metadata.name} ${lacks} ${JSON.stringify(name)}; ${suggest(name, [...all.keys()])}`);
  });
  const text = ({ value }: Setting) => (typeof value === 'string' ? value : (toJson(value) ?? ''));
  const [only] = names.length === 1 ? chosen : [];
  const rows = chosen.map(([name, one]) => [name, one.type ?? '', one.source, text(one)]);
  if (output) printData(Object.fromEntries(chosen), output);
  else if (only) passOn(`${text(only[1])}\n`);
  else process.stdout.write(table(['Option', 'Type', 'Source', 'Value'], rows));
}

/** Juju's files put the options under the application's name. */
async function fromFile(path: string, application: string): Promise<Reading> {
  const mapping = await readMapping(path);
  const nested = partOf(mapping, [application]);
  return isRecord(nested.value) ? nested : mapping;
}

/** Without the charm, what may be text is sent as text, which the operator reads as the option's type. */
function valuesFor(charm: Charm | undefined, written: Reading): Record<string, unknown> {
  const doubtful = respelled(written).map(([option]) => option);
  const isText = (option: string) => (charm ? isTextOption(charm, option) : doubtful.includes(option));
  return withText(written, ([option = '']) => isText(option)) as Record<string, unknown>;
}

export async function config(options: ConfigOptions, name: string, words: string[]): Promise<void> {
  const { reset = [], file } = options;
  const isSetting = reset.length > 0 || file !== undefined || words.some((word) => word.includes('='));
  const typed = Object.fromEntries(isSetting ? assignments(words, 'OPTION=VALUE') : []);
  const written = file === undefined ? undefined : await fromFile(file, name);
  const session = await openSession(options);
  const before = await find(session, applications, name);
  const charm = await runningCharm(session, before, options);
  if (!isSetting) return show(before, charm, words, options);

  const given = { ...(written && valuesFor(charm, written)), ...typed };
  const both = reset.find((option) => Object.hasOwn(given, option));
  if (both) throw new Error(`${both} is both set and reset: keep one`);
  const nulls = (names: string[]) => Object.fromEntries(names.map((option) => [option, null]));
  // A spec may hold an option that the charm lacks, and resetting it is the cure.
  const isSet = (option: string) => Object.hasOwn({ ...before.spec.config, ...before.spec.configFrom }, option);
  const checked = charm && checkConfig(charm, { ...given, ...nulls(reset.filter((option) => !isSet(option))) });
  const spec = patched(before.spec, {
    config: { ...given, ...checked, ...nulls(reset) },
    configFrom: before.spec.configFrom && nulls(reset),
  });
  await makeChange(session, { resource: applications, before, after: { ...before, spec } }, options);
}
