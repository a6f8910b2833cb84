import { createHash } from 'node:crypto';
import type { Job, RelationSnapshot, Snapshot, Value } from '../../src/protocol/job.ts';

export const modelUuid = '6f1c1a52-0d0e-4b7e-9d55-3f0c8a1b2c3d';
export const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

export function value(map: Record<string, string> | string = {}): Required<Value> {
  const text = typeof map === 'string' ? map : JSON.stringify(map);
  return { digest: sha256(text), bytes: Buffer.byteLength(text), text };
}

export function relation(overrides: Partial<RelationSnapshot> = {}): RelationSnapshot {
  return {
    id: 2,
    endpoint: 'db',
    peer: false,
    remoteApp: 'mysql',
    remoteModelUuid: modelUuid,
    listed: true,
    members: ['mysql/0', 'mysql/1'],
    bags: {
      'web/0': value({ mine: 'a' }),
      'mysql/0': value({ host: 'db0', port: '3306' }),
      mysql: value({ name: 'blog' }),
    },
    ...overrides,
  };
}

export function snapshot(overrides: Partial<Snapshot> = {}): Snapshot {
  const active = { state: 'active', message: 'serving' } as const;
  return {
    unit: 'web/0',
    modelUuid,
    leader: true,
    config: { title: 'My blog', port: 80, debug: false, ratio: 0.5, empty: '', unset: null },
    bindings: ['db', 'cluster', 'website'],
    ingressAddress: '10.96.0.7',
    relations: [
      relation(),
      relation({ id: 10, remoteApp: 'maria', members: [], bags: { 'web/0': value() } }),
      relation({ id: 11, remoteApp: 'old', members: [], listed: false, bags: { 'web/0': value() } }),
      relation({
        id: 0,
        endpoint: 'cluster',
        peer: true,
        remoteApp: 'web',
        members: ['web/1'],
        bags: { 'web/0': value(), 'web/1': value(), web: value({ seed: '7' }) },
      }),
    ],
    leaderSettings: value({ key: 'k' }),
    state: value({ kept: 'yes' }),
    status: active,
    applicationStatus: { ...active, units: { 'web/0': active } },
    goalState: { units: { 'web/0': { status: 'active', since: '2026-05-01 10:00:00Z' } }, relations: {} },
    ports: { '80/tcp': [] },
    storage: [{ id: 'data/3', location: '/srv/data' }],
    resources: {},
    secrets: [],
    trusted: false,
    ...overrides,
  };
}

export function job(overrides: Partial<Job> = {}): Job {
  const charm = { sha256: '', revision: 7 };
  return {
    ticket: 'ticket',
    run: { kind: 'hook', name: 'install' },
    env: {},
    charm,
    snapshot: snapshot(),
    ...overrides,
  };
}
