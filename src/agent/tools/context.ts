import type { Job, LeaderSetReply, RelationSnapshot, Run, SecretReply, Snapshot, Value } from '../../protocol/job.ts';
import type { Changes, Effects, SecretRead } from '../../protocol/requests.ts';
import type { Log } from '../log.ts';
import type { Pod } from '../pod.ts';
import { Bag } from './bag.ts';
import { toJson } from './format.ts';
import { PendingSecrets } from './pending-secrets.ts';
import { ProgressRecord } from './progress.ts';

/** All that the tools need beyond the job's snapshot. */
export interface Services {
  log: Log;
  isLeader(): Promise<boolean>;
  progressChanged(): void;
  readValue(value: Value): string;
  /** Gives the path of the file. */
  fetchResource(name: string, resource: Snapshot['resources'][string]): Promise<string>;
  setLeaderSettings(changes: Changes): Promise<LeaderSetReply>;
  readSecret(read: Omit<SecretRead, 'ticket'>): Promise<SecretReply>;
}

export type ActionResults = Map<string, string | ActionResults>;

/** One job as its hook tools see it: the snapshot, and what the job has changed so far. */
export class HookContext {
  readonly run: Run;
  readonly snapshot: Snapshot;
  /** The tools take their defaults from here: the hook's relation, remote unit and storage. */
  readonly env: Record<string, string>;
  readonly pod: Pod;
  readonly services: Services;
  readonly application: string;
  readonly progress: ProgressRecord;
  readonly state: Bag;
  readonly leaderSettings: Bag;
  readonly ports: Map<string, string[]>;
  readonly secrets: PendingSecrets;
  readonly addedStorage: [store: string, count: number][] = [];
  actionResults: ActionResults = new Map();
  actionFailure: string | undefined;
  readonly #bags = new Map<string, Bag>();

  constructor({ run, snapshot }: Job, env: Record<string, string>, pod: Pod, services: Services) {
    this.run = run;
    this.snapshot = snapshot;
    this.env = env;
    this.pod = pod;
    this.services = services;
    this.application = applicationOf(snapshot.unit);
    this.progress = new ProgressRecord(snapshot, services.progressChanged);
    this.state = new Bag(snapshot.state, services.readValue);
    this.leaderSettings = new Bag(snapshot.leaderSettings, services.readValue);
    this.ports = new Map(Object.entries(snapshot.ports));
    this.secrets = new PendingSecrets(snapshot.secrets);
  }

  /** The databag of a unit or an application; empty if the snapshot has none. */
  bag(relation: RelationSnapshot, owner: string): Bag {
    const key = `${relation.id} ${owner}`;
    const bag = this.#bags.get(key) ?? new Bag(ownValue(relation.bags, owner), this.services.readValue);
    this.#bags.set(key, bag);
    return bag;
  }

  async requireLeader(refusal = 'this unit is not the leader'): Promise<void> {
    if (!(await this.services.isLeader())) throw new Error(refusal);
  }

  /** What to commit. Writes that changed nothing are not in it. */
  effects(): Effects {
    const relations = this.snapshot.relations.flatMap((relation) => {
      const unit = this.bag(relation, this.snapshot.unit).changes;
      const application = this.bag(relation, this.application).changes;
      if (unit.length + application.length === 0) return [];
      return { id: relation.id, ...(unit.length > 0 && { unit }), ...(application.length > 0 && { application }) };
    });
    const state = this.state.changes;
    const secrets = this.secrets.changes();
    return {
      ...(relations.length > 0 && { relations }),
      ...(state.length > 0 && { state }),
      ...(toJson(this.ports) !== toJson(this.snapshot.ports) && { ports: Object.fromEntries(this.ports) }),
      ...(secrets.length > 0 && { secrets }),
      ...(this.addedStorage.length > 0 && { storage: this.addedStorage }),
    };
  }
}

export const applicationOf = (unitOrApplication: string): string => unitOrApplication.split('/')[0] as string;

/** Looks up a key that a charm chose, ignoring inherited properties such as `constructor`. */
export function ownValue<T>(record: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
