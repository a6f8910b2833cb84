import type { WorkloadEvent } from '../../protocol/requests.ts';

interface OnRelation {
  relation: number;
  endpoint: string;
}

export type RelationHook = OnRelation &
  (
    | { kind: 'relation-created' | 'relation-broken'; unit?: undefined }
    | { kind: 'relation-joined' | 'relation-departed'; unit: string; incarnation: number }
    | { kind: 'relation-changed'; unit?: string }
  );

export type SecretHook =
  | { kind: 'secret-changed' | 'secret-rotate'; secret: string; revision?: undefined }
  | { kind: 'secret-remove' | 'secret-expired'; secret: string; revision: number };

/** Which hook, and about what. It carries no data, so a retry is the same hook on fresh facts. */
export type Hook =
  | { kind: 'install' | 'upgrade-charm' | 'config-changed' | 'start' | 'stop' | 'remove' | 'update-status' }
  | { kind: 'leader-elected' | 'leader-settings-changed' }
  | { kind: 'storage-attached' | 'storage-detaching'; store: string }
  | RelationHook
  | SecretHook
  | WorkloadEvent;

export function hookName(hook: Hook): string {
  if ('endpoint' in hook) return `${hook.endpoint}-${hook.kind}`;
  if ('store' in hook) return `${hook.store}-${hook.kind}`;
  if ('container' in hook) return `${hook.container}-${hook.kind}`;
  return hook.kind;
}

/** Juju's words for a hook that has failed. */
export function hookFailed(hook: Hook): string {
  const whom = 'relation' in hook && hook.unit ? ` for ${hook.unit}` : '';
  return `hook failed: "${hookName(hook)}"${whom}`;
}

export type Task = { kind: 'hook'; hook: Hook } | { kind: 'action'; action: string; id: number } | { kind: 'exec' };

/**
 * The facts at the time when a task was handed out. Its commit records these as told, even if they have changed since.
 */
export interface Seen {
  pod: string;
  boot: string;
  config: string;
  address: string;
  dying: boolean;
  /** The term of leadership, if the unit led. */
  term?: number;
  leaderSettings: number;
  /** The version of the databag, or the revision of the secret, that the hook is about. */
  version?: number;
}

export interface Ticket {
  incarnation: number;
  seq: number;
  task: Task;
  seen: Seen;
  /** When it was handed out. */
  at?: number;
}
