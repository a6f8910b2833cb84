import type { Charm } from '../../charm/charm.ts';
import type { Hook } from './hook.ts';

/** What each kind of hook is named after. */
const subjects: Record<Hook['kind'], 'endpoints' | 'storage' | 'containers' | undefined> = {
  install: undefined,
  'upgrade-charm': undefined,
  'config-changed': undefined,
  start: undefined,
  stop: undefined,
  remove: undefined,
  'update-status': undefined,
  'leader-elected': undefined,
  'leader-settings-changed': undefined,
  'secret-changed': undefined,
  'secret-rotate': undefined,
  'secret-remove': undefined,
  'secret-expired': undefined,
  'storage-attached': 'storage',
  'storage-detaching': 'storage',
  'relation-created': 'endpoints',
  'relation-joined': 'endpoints',
  'relation-changed': 'endpoints',
  'relation-departed': 'endpoints',
  'relation-broken': 'endpoints',
  'pebble-ready': 'containers',
  'pebble-custom-notice': 'containers',
  'pebble-check-failed': 'containers',
  'pebble-check-recovered': 'containers',
};

/** Every hook that a charm can get. */
export const hookNamesOf = (charm: Charm): string[] =>
  Object.entries(subjects).flatMap(([kind, subject]) =>
    subject ? Object.keys(charm[subject]).map((name) => `${name}-${kind}`) : [kind],
  );
