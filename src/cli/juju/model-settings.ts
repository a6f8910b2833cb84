/** Juju's `model-config` keys, over a Model's spec and annotations. No I/O. */
import type { Model } from '../../api/model.ts';
import { durationPattern } from '../../api/quantities.ts';
import { byText, mapValues, own } from '../../api/records.ts';
import { jujuVersion } from '../../charm/version.ts';
import { asAnnotations, entriesOn } from './annotations.ts';
import { parseLogging } from './logging-config.ts';

type Value = string | boolean;

const interval = 'update-status-hook-interval';
const retry = 'automatically-retry-hooks';

const defaults = (): Record<string, Value> => ({
  [interval]: '5m',
  [retry]: true,
  'logging-config': '<root>=INFO',
  /** Empty means the operator's. */
  'charmhub-url': process.env.CHARMHUB_URL ?? '',
  'default-base': '',
});

/** Keys that have one value here. Setting them to it is allowed. */
const fixed: Record<string, Value> = {
  'agent-version': jujuVersion,
  'disable-telemetry': true,
  mode: 'requires-prompts',
  'secret-backend': 'auto',
  'test-mode': true,
  'transmit-vendor-metrics': false,
  type: 'kubernetes',
};

const meaningless: [keys: RegExp, reason: string][] = [
  [/^(name|uuid)$/, 'it cannot be changed'],
  [/^(juju-)?(ftp|https?|no)-proxy$/, "proxies are values of Hookline's chart"],
  [/^(workload|operator)-storage$|^storage-default-/, "use the cluster's default StorageClass, or `deploy --storage`"],
  [/^(default-space|egress-subnets|saas-ingress-allow|ssh-allow|fan-config|firewall-mode)$/, 'use a NetworkPolicy'],
  [/^(logforward-enabled|logging-output|syslog-.*)$/, "charms log to their pods' output"],
  [/^max-(action-results|status-history)-/, 'an Action has its own time to live, and a Unit keeps its latest hooks'],
  [/^(agent-|backup-dir$|development$|resource-tags$|ssl-hostname-verification$)/, 'there is no Juju controller'],
  [
    /^(apt|cloudinit|container|enable-os|ignore-machine|image|lxd|net-bond|num|provisioner|snap)-|^(authorized-keys|default-series|disable-network-management|proxy-ssh)$/,
    'it is for machines',
  ],
];

export function settingsOf(model: Model): Record<string, { Value: Value; Source: string }> {
  const { updateStatusInterval, retryHooks } = model.spec;
  const usual = { ...fixed, ...defaults() };
  const identity = { name: model.metadata.name, uuid: model.status?.uuid ?? '' };
  const all = {
    ...usual,
    ...entriesOn(model, 'config'),
    ...identity,
    [interval]: updateStatusInterval,
    [retry]: retryHooks,
  };
  const sorted = Object.fromEntries(Object.entries<Value>(all).sort(([a], [b]) => byText(a, b)));
  return mapValues(sorted, (Value, key) => ({ Value, Source: own(usual, key) === Value ? 'default' : 'model' }));
}

/** Undefined if it is empty. */
export const textSetting = (model: Model, key: string): string | undefined =>
  String(own(settingsOf(model), key)?.Value ?? '') || undefined;

export interface SettingsEdit {
  spec: { updateStatusInterval?: string; retryHooks?: boolean };
  annotations: Record<string, string | null>;
  /** Keys that Juju does not know either. As there, they are stored, with a warning. */
  unknown: string[];
}

function check(key: string, text: string | null): void {
  const refuse = (why: string) => new Error(`cannot set ${key}: ${why}`);
  const only = own(fixed, key);
  if (only !== undefined) {
    if (text !== null && text.toLowerCase() !== String(only)) throw refuse(`here it is always ${only}`);
    return;
  }
  const reason = meaningless.find(([keys]) => keys.test(key))?.[1];
  if (reason) throw refuse(reason);
  if (!/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i.test(key)) throw refuse('it is not a valid key');
  if (text === null) return;
  if (key === 'logging-config') parseLogging(text);
  if (key === interval && !durationPattern.test(text)) throw refuse('write a number with a unit, such as 30s or 5m');
  if (key === retry && !/^(true|false)$/i.test(text)) throw refuse('write true or false');
  if (key === 'charmhub-url' && !/^(https?:\/\/\S+)?$/.test(text)) throw refuse('write an http or https URL');
  if (key === 'default-base' && !/^([a-z]+@[\d.]+)?$/.test(text)) throw refuse('write a base, such as ubuntu@24.04');
}

/** Null resets a key. Throws if a key has no meaning here, or a value is not valid. */
export function editSettings(values: Record<string, string | null>): SettingsEdit {
  for (const [key, text] of Object.entries(values)) check(key, text);
  const { [interval]: every, [retry]: retries, ...rest } = values;
  const stored = Object.entries(rest).filter(([key]) => own(fixed, key) === undefined);
  return {
    spec: {
      updateStatusInterval: every === null ? String(defaults()[interval]) : every,
      retryHooks: retries === undefined ? undefined : retries?.toLowerCase() !== 'false',
    },
    annotations: asAnnotations('config', Object.fromEntries(stored)),
    unknown: stored.filter(([key, text]) => text !== null && own(defaults(), key) === undefined).map(([key]) => key),
  };
}
