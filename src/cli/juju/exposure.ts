/**
 * Juju takes how to expose an application among its options, and keeps that while it is not exposed. Here those
 * settings are annotations, from which `expose` makes `spec.expose`.
 */
import type { Application } from '../../api/application.ts';
import type { Expose } from '../../api/expose.ts';
import { keepOnly, mapValues, own } from '../../api/records.ts';
import {
  type ExposeSettings,
  exposeFrom,
  exposeSettings,
  isExposeSetting,
  isUnsupportedSetting,
} from '../bundle/expose.ts';
import type { Change } from '../cluster/change.ts';
import { difference, patched } from '../manifests/merge-patch.ts';
import { asAnnotations, entriesOn } from './annotations.ts';

/** Null resets a setting. */
type Edits = Record<string, string | null>;

/** Parts Juju's settings from the charm's own options. Throws for one that has no counterpart. */
export function splitSettings<T>(options: Record<string, T>): {
  settings: Record<string, string>;
  rest: Record<string, T>;
} {
  const unsupported = Object.keys(options).find(isUnsupportedSetting);
  if (unsupported)
    throw new Error(
      `${unsupported} is not supported: use spec.expose.annotations, or \`hookline expose --annotation\``,
    );
  const settings = mapValues(
    keepOnly(options, (_, name) => isExposeSetting(name)),
    String,
  );
  // A value that cannot be read is refused now, and not at some later `expose`.
  exposeFrom({ ...settings, 'kubernetes-service-loadbalancer-sourceranges': undefined });
  return { settings, rest: keepOnly(options, (_, name) => !isExposeSetting(name)) };
}

export const settingsOn = (app: Application): ExposeSettings => entriesOn(app, 'setting');

/** As `juju config` shows them. */
export const shownSettings = (app: Application) =>
  mapValues(exposeSettings, (description, name) => {
    const value = own<string | undefined>(settingsOn(app), name);
    return { description, source: value === undefined ? 'unset' : 'user', type: 'string', value };
  });

/** Changes only the fields that the edits stand for, so that a limit or a certificate which was set otherwise stays. */
function followingEdits(app: Application, edits: Edits): Expose | undefined {
  const { expose } = app.spec;
  const before = expose && exposeFrom(settingsOn(app));
  if (!before) return expose;
  const after = exposeFrom(patched(settingsOn(app), edits) as ExposeSettings);
  if (!after) throw new Error(`${app.metadata.name} is exposed by that setting: run \`juju unexpose\` first`);
  return patched(expose, difference(before, after)) as Expose;
}

export function withSettings(change: Change<Application>, edits: Edits): Change<Application> {
  const { before, after } = change;
  if (!before || Object.keys(edits).length === 0) return change;
  const spec = { ...(after.spec as Application['spec']), expose: followingEdits(before, edits) };
  return { ...change, after: { ...after, spec }, annotations: asAnnotations('setting', edits) };
}
