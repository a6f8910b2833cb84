import { keepOnly, own } from '../../../api/records.ts';
import { models } from '../../../kube/resources.ts';
import { applyChange } from '../../cluster/change.ts';
import { patched } from '../../manifests/merge-patch.ts';
import { table } from '../../terminal/terminal.ts';
import { asAnnotations, entriesOn, nulls } from '../annotations.ts';
import { constraintsIn, constraintValues, podSettings } from '../constraints.ts';
import { UsageError } from '../flags.ts';
import { editSettings, settingsOf } from '../model-settings.ts';
import { print } from '../output.ts';
import { modelOf, type Options, openModel, promptly, warn } from '../session.ts';
import { checkNotBoth, isAssignment, modelSettingsIn } from '../settings-arguments.ts';

interface ModelConfigOptions extends Options {
  reset?: string[];
  file?: string;
}

export function warnOfUnknown(keys: string[]): void {
  for (const key of keys)
    warn(`key ${JSON.stringify(key)} is not defined in the model configuration, and has no effect`);
}

async function show(options: Options, [key, another]: string[]): Promise<void> {
  if (another !== undefined) throw new UsageError('cannot specify multiple keys to get');
  const all = settingsOf(await modelOf(await openModel(options)));
  const rows = Object.entries(all).map(([name, { Source, Value }]) => [name, Source, String(Value)]);
  if (key === undefined) return print(options, all, () => table(['Attribute', 'From', 'Value'], rows));
  const one = own(all, key);
  if (!one) throw new Error(`${JSON.stringify(key)} is not a key of this model`);
  print({ ...options, format: options.format?.replace('tabular', 'text') }, { [key]: one }, () => `${one.Value}\n`);
}

export async function modelConfig(options: ModelConfigOptions, words: string[]): Promise<void> {
  const { reset = [], file } = options;
  if (reset.length === 0 && file === undefined && !words.some(isAssignment)) return show(options, words);
  if (!words.every(isAssignment)) throw new UsageError('cannot get and set values simultaneously');
  const values = await modelSettingsIn(file === undefined ? words : [file, ...words]);
  checkNotBoth(values, reset);
  const { spec, annotations, unknown } = editSettings({
    ...values,
    ...Object.fromEntries(reset.map((key) => [key, null])),
  });

  const session = await openModel(options);
  const before = await modelOf(session);
  await applyChange(
    session,
    { resource: models, before, after: { ...before, spec: patched(before.spec, spec) } },
    promptly,
  );
  if (Object.keys(annotations).length > 0)
    await session.kube.patch(models, before.metadata, { metadata: { annotations } });
  warnOfUnknown(unknown);
}

export async function modelConstraints(options: Options): Promise<void> {
  const all = entriesOn(await modelOf(await openModel(options)), 'constraint');
  const words = Object.entries(all).map(([key, value]) => `${key}=${value}`);
  print(options, constraintValues(all), () => `${words.join(' ')}\n`);
}

/** As in Juju, these replace all that were set before. */
export async function setModelConstraints(options: Options, words: string[]): Promise<void> {
  const constraints = keepOnly(constraintsIn(words), Boolean);
  podSettings(constraints);
  const session = await openModel(options);
  const model = await modelOf(session);
  const annotations = asAnnotations('constraint', { ...nulls(entriesOn(model, 'constraint')), ...constraints });
  await session.kube.patch(models, model.metadata, { metadata: { annotations } });
}
