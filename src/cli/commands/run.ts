import { keepOnly } from '../../api/records.ts';
import { allowsOnly } from '../../charm/action-schemas.ts';
import { applications } from '../../kube/resources.ts';
import { overlaid, paramsFrom } from '../arguments/action-params.ts';
import { assignments } from '../arguments/assignments.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { find } from '../cluster/session.ts';
import { withText } from '../manifests/reading.ts';
import { readMapping } from '../manifests/yaml-file.ts';
import { actionSchema, parseActionUnit, prepareAction, runAction, startAction } from '../operations/run.ts';
import { printDryRun } from '../terminal/changes.ts';
import { printData } from '../terminal/output.ts';
import { namespaceOf, type Options, openSession, sessionIfAny } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

interface RunOptions extends Options, StateOptions {
  params?: string;
  paramFrom?: string[];
  paramUri?: string[];
  stringArgs?: boolean;
  timeout?: string;
  detach?: boolean;
  dryRun?: boolean;
}

/** The schema says which values stay text, and which are read as YAML. */
async function parametersFrom(words: string[], schema: unknown, options: RunOptions) {
  const typed = paramsFrom(assignments(words, 'PARAMETER=VALUE'), schema, options.stringArgs);
  const file = options.params === undefined ? undefined : await readMapping(options.params);
  const isText = (path: readonly string[]) => allowsOnly('string', schema, path);
  const given = overlaid(file ? withText(file, isText) : {}, typed) as Record<string, unknown>;
  const params = keepOnly(given, (value) => value !== null);
  const fromSecrets = assignments(options.paramFrom, 'PARAMETER=SECRET[:KEY]').map(([parameter, text]) => {
    const [secretName, key] = text.split(':');
    return [parameter, { secretName, key }];
  });
  const uris = assignments(options.paramUri, 'PARAMETER=SECRET').map(([parameter, secretName]) => {
    if (fromSecrets.some(([other]) => other === parameter)) throw new Error(`${parameter} is given twice: keep one`);
    return [parameter, { secretName, uri: true }];
  });
  return { params, paramsFrom: Object.fromEntries([...fromSecrets, ...uris]) };
}

export async function run(options: RunOptions, unit: string, name: string, words: string[]): Promise<void> {
  const { application } = parseActionUnit(unit);
  const namespace = await namespaceOf(options);
  const session = options.dryRun ? await sessionIfAny(options) : await openSession(options);
  const app = options.dryRun
    ? await session?.kube.get(applications, { namespace, name: application })
    : session && (await find(session, applications, application));
  const schema = await actionSchema(session, app, name, options);
  const request = { unit, name, timeout: options.timeout, ...(await parametersFrom(words, schema, options)) };
  if (options.dryRun || !session) return printDryRun(prepareAction(namespace, request), options);
  if (options.detach) return say(`action/${(await startAction(session, request)).metadata.name} created`);

  const { results, failure } = await runAction(session, request);
  if (results || options.output) printData(results ?? {}, options.output ?? 'yaml');
  if (failure !== undefined) throw new Error(`action ${name}: ${failure}`);
}
