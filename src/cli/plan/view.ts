/** A plan as text. */
import { plural } from '../../api/text.ts';
import type { Problem } from '../manifests/manifests.ts';
import { problemLine } from '../manifests/manifests.ts';
import type { Forecast } from './forecast.ts';
import { fates } from './volumes.ts';

export interface ObjectChange {
  model: string;
  object: string;
  change: 'create' | 'update' | 'delete';
  /**
   * The fields that an update changes. Values are left out: they may be passwords, and plans get pasted into pull
   * requests.
   */
  fields?: string[];
}

export interface Plan extends Forecast {
  objects: ObjectChange[];
  problems: Problem[];
}

const caveat =
  'This is for charms whose hooks succeed and write nothing. What they write may set off further `changed` hooks.';

const signs = { create: '+', update: '~', delete: '-' };

function modelLines(model: string, plan: Plan): string[] {
  const here = <T extends { model: string }>(items: T[]) => items.filter((item) => item.model === model);
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
  const objects = here(plan.objects).map(
    ({ object, change, fields }) => `  ${signs[change]} ${object}${fields ? `: ${fields.join(', ')}` : ''}`,
  );
  const units = here(plan.units).flatMap(({ unit, pod, hooks, held }) => [
    pod ? `${unit}: pod ${pod}` : unit,
    ...[...hooks, ...(held ? [`(${held})`] : [])].map((line) => `  ${line}`),
  ]);
  const volumes = here(plan.volumes).map(
    ({ unit, store, volume, size, fate }) =>
      `${store} of ${unit} (${volume ? `${volume}, ` : ''}${size}) ${fate}: ${fates[fate]}`,
  );
  return [`Model ${model}`, ...objects, ...section('Hooks and pods', units), ...section('Volumes', volumes), ''];
}

export function planText(plan: Plan): string {
  const { objects, units, volumes, problems } = plan;
  const models = [...new Set([...objects, ...units, ...volumes].map(({ model }) => model))];
  const hooks = units.flatMap((unit) => unit.hooks).length;
  const restarts = units.filter(({ pod }) => pod === 'restarted').length;
  const total = `${plural(hooks, 'hook')}, ${plural(restarts, 'pod restart')}, ${plural(volumes.length, 'volume')} affected.`;
  return [
    ...models.flatMap((model) => modelLines(model, plan)),
    ...problems.map(problemLine),
    models.length > 0 ? total : problems.length > 0 ? 'Nothing else would change.' : 'Nothing would change.',
    ...(hooks > 0 ? [caveat] : []),
  ].join('\n');
}
