import { toJson } from '../../api/json.ts';
import { isRecord } from '../../charm/yaml.ts';
import { assignments } from '../arguments/assignments.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { partOf, type Reading } from '../manifests/reading.ts';
import { readMapping } from '../manifests/yaml-file.ts';
import { prepareConfig, readConfig, type Setting, setConfig } from '../operations/config.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { printData } from '../terminal/output.ts';
import { openSession } from '../terminal/session.ts';
import { passOn, table } from '../terminal/terminal.ts';

interface ConfigOptions extends WriteOptions, StateOptions {
  reset?: string[];
  file?: string;
}

async function show(options: ConfigOptions, application: string, names: string[]): Promise<void> {
  const { output } = options;
  const chosen = await readConfig(await openSession(options), application, names, options);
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

export async function config(options: ConfigOptions, name: string, words: string[]): Promise<void> {
  const { reset = [], file } = options;
  const isSetting = reset.length > 0 || file !== undefined || words.some((word) => word.includes('='));
  if (!isSetting) return show(options, name, words);

  const values = Object.fromEntries(assignments(words, 'OPTION=VALUE'));
  const edit = { values, reset, file: file === undefined ? undefined : await fromFile(file, name) };
  const session = await openSession(options);
  if (options.dryRun) return printDryRun(await prepareConfig(session, name, edit, options), options);
  await reportChange(session, await setConfig(session, name, edit, options), options);
}
