import type { Application } from '../../../api/application.ts';
import type { Trust } from '../../../api/fields.ts';
import { byText, mapValues, own } from '../../../api/records.ts';
import type { Charm } from '../../../charm/charm.ts';
import { coerce } from '../../../charm/coerce.ts';
import { applications } from '../../../kube/resources.ts';
import { acceptedRevision } from '../../../lifecycle/ledger/ledger.ts';
import { isExposeSetting } from '../../bundle/expose.ts';
import { applyChange } from '../../cluster/change.ts';
import { loadLedgers } from '../../cluster/ledgers.ts';
import { find, type Session } from '../../cluster/session.ts';
import { patched } from '../../manifests/merge-patch.ts';
import { prepareConfig } from '../../operations/config.ts';
import { passOn } from '../../terminal/terminal.ts';
import { shownSettings, splitSettings, withSettings } from '../exposure.ts';
import { UsageError } from '../flags.ts';
import { print } from '../output.ts';
import { type Options, openModel, promptly, state } from '../session.ts';
import { checkNotBoth, isAssignment, optionsFile, optionsIn } from '../settings-arguments.ts';

interface ConfigOptions extends Options {
  reset?: string[];
  file?: string;
}

export async function charmOf({ kube, namespace }: Session, name: string): Promise<Charm> {
  const app = (await loadLedgers(kube, [namespace], state)).named(namespace, name);
  if (!app) throw new Error(`application "${name}" has no charm yet: see \`juju status\``);
  return acceptedRevision(app).charm;
}

/** The value of an option that comes from a Secret is not shown. Descriptions are not stored. */
function settingsOf({ spec }: Application, charm: Charm) {
  const sorted = Object.fromEntries(Object.entries(charm.options).sort(([a], [b]) => byText(a, b)));
  return mapValues(sorted, ({ type, default: fallback }, name) => {
    if (own(spec.configFrom ?? {}, name)) return { default: fallback, source: 'user', type, value: undefined };
    const value = coerce(type, own(spec.config ?? {}, name) ?? undefined) ?? fallback;
    return {
      default: fallback,
      source: value === undefined ? 'unset' : value === fallback ? 'default' : 'user',
      type,
      value,
    };
  });
}

/** The settings that Juju keeps for every application, beside its charm's. */
function applicationConfig(app: Application) {
  const isTrusted = app.spec.trust !== 'None';
  return {
    ...shownSettings(app),
    trust: { default: false, source: isTrusted ? 'user' : 'default', type: 'bool', value: isTrusted },
  };
}

/** Reads the value of `trust=`, which Juju takes among a charm's options. */
export function trustFrom(value: unknown): Trust | undefined {
  if (value === undefined) return undefined;
  const isTrusted = coerce('boolean', value);
  if (isTrusted === undefined) throw new Error('trust must be true or false');
  return isTrusted ? 'Cluster' : 'None';
}

async function show(options: Options, name: string, [key, another]: string[]): Promise<void> {
  if (another !== undefined) throw new UsageError('cannot specify multiple keys to get');
  const session = await openModel(options);
  const app = await find(session, applications, name);
  const charm = await charmOf(session, name);
  const [settings, general] = [settingsOf(app, charm), applicationConfig(app)];
  if (key === undefined)
    return print(options, { application: name, 'application-config': general, charm: charm.name, settings });
  const one = own<{ value?: unknown }>({ ...general, ...settings }, key);
  if (!one) throw new Error(`key ${JSON.stringify(key)} not found in "${name}" application config or charm settings.`);
  if (one.value !== undefined) passOn(`${one.value}\n`);
}

export async function config(options: ConfigOptions, name: string, words: string[]): Promise<void> {
  const { reset = [], file: path } = options;
  if (reset.length === 0 && path === undefined && !words.some(isAssignment)) return show(options, name, words);
  if (!words.every(isAssignment)) throw new UsageError('cannot get and set values simultaneously');
  const given = await optionsIn(words);
  checkNotBoth(given, reset);
  const { settings, rest } = splitSettings(given);
  const { trust, ...values } = rest;
  const file = path === undefined ? undefined : await optionsFile(path, name);

  const session = await openModel(options);
  const change = await prepareConfig(
    session,
    name,
    { values, file, reset: reset.filter((key) => key !== 'trust' && !isExposeSetting(key)) },
    state,
  );
  const spec = patched(change.after.spec, { trust: reset.includes('trust') ? 'None' : trustFrom(trust) });
  const edits = { ...settings, ...Object.fromEntries(reset.filter(isExposeSetting).map((key) => [key, null])) };
  await applyChange(session, withSettings({ ...change, after: { ...change.after, spec } }, edits), promptly);
}

export async function trust(options: Options & { scope?: string; remove?: boolean }, name: string): Promise<void> {
  if (!options.remove && options.scope !== 'cluster') {
    throw new Error(
      'on Kubernetes, trust gives a charm full access to the cluster: add --scope=cluster to confirm that, or see `hookline trust` for less',
    );
  }
  await config(options, name, [`trust=${!options.remove}`]);
}
