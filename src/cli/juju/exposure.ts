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

const serviceType = 'kubernetes-service-type';
const serviceAnnotations = 'kubernetes-service-annotations';
const sourceRanges = 'kubernetes-service-loadbalancer-sourceranges';
const ingressSettings = ['juju-external-hostname', 'juju-application-path', 'kubernetes-ingress-class'];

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
  exposeFrom({ [serviceType]: 'LoadBalancer', ...settings, [sourceRanges]: undefined });
  return { settings, rest: keepOnly(options, (_, name) => !isExposeSetting(name)) };
}

export const settingsOn = (app: Application): ExposeSettings => entriesOn(app, 'setting');

/** As `juju config` shows them. */
export const shownSettings = (app: Application) =>
  mapValues(exposeSettings, (description, name) => {
    const value = own<string | undefined>(settingsOn(app), name);
    return { description, source: value === undefined ? 'unset' : 'user', type: 'string', value };
  });

/** The stored settings, corrected by the exposure itself, which `hookline` or a manifest may have made. */
function settingsBehind(expose: Expose, stored: ExposeSettings): ExposeSettings {
  const { type, host, path, className } = expose;
  if (type !== 'Ingress') return { ...stored, [serviceType]: type, [sourceRanges]: expose.sourceRanges?.join(',') };
  return {
    [serviceAnnotations]: stored[serviceAnnotations],
    'juju-external-hostname': host,
    'juju-application-path': path,
    'kubernetes-ingress-class': className,
  };
}

/**
 * Changes only the fields that the edits stand for, so that a limit or a certificate which was set otherwise stays.
 * Throws for a new value that this type of exposure has no use for.
 */
export function exposureAfter(expose: Expose | undefined, stored: ExposeSettings, edits: Edits): Expose | undefined {
  const given = keepOnly(edits, (value, name) => value !== null || Object.hasOwn(stored, name));
  if (!expose || Object.keys(given).length === 0) return expose;
  const now = settingsBehind(expose, stored);
  // A limit that was stored for a load balancer starts to count when there is one.
  const limit = serviceType in given ? { [sourceRanges]: now[sourceRanges] ?? stored[sourceRanges] } : {};
  const after = exposeFrom(patched({ ...now, ...limit }, given) as ExposeSettings);
  if (!after) throw new Error('the application is exposed by that setting: run `juju unexpose` first');
  const idle = (after.type === 'Ingress' ? [serviceAnnotations] : ingressSettings).find(
    (name) => given[name] && given[name] !== own<string | undefined>(stored, name),
  );
  if (idle)
    throw new Error(
      `${idle} does nothing for the type ${after.type}: change ${serviceType}, or run \`juju unexpose\` first`,
    );
  const edited = patched(expose, difference(exposeFrom(now), after));
  return patched(edited, serviceAnnotations in given ? { annotations: after.annotations } : {}) as Expose;
}

export function withSettings(change: Change<Application>, edits: Edits): Change<Application> {
  const { before, after } = change;
  if (!before || Object.keys(edits).length === 0) return change;
  const spec = {
    ...(after.spec as Application['spec']),
    expose: exposureAfter(before.spec.expose, settingsOn(before), edits),
  };
  return { ...change, after: { ...after, spec }, annotations: asAnnotations('setting', edits) };
}
