// Objects with just the fields that the views read.
import type { Application } from '../../src/api/application.ts';
import type { Model } from '../../src/api/model.ts';
import type { Relation } from '../../src/api/relation.ts';
import type { HookRun, Unit } from '../../src/api/unit.ts';
import { conditionsFor, ready, type Verdict, waiting } from '../../src/api/verdict.ts';
import type { ModelContents } from '../../src/views/status.ts';

export const since = '2026-01-01T00:00:00Z';
export const later = (seconds: number): number => Date.parse(since) + seconds * 1000;

export const well = ready('Ready', 'all is well');
export const outage = { ...waiting('NoOperator', 'no operator is active'), since };

const object = (name: string, verdict: Verdict, spec: object | undefined, status: object) => ({
  metadata: { name, generation: 1 },
  spec,
  status: { observedGeneration: 1, conditions: conditionsFor(verdict, 1, [], later(0)), ...status },
});

export const application = (name: string, verdict = well, spec = {}, status = {}) =>
  object(name, verdict, { scale: 1, ...spec }, status) as Application;
export const unit = (name: string, verdict = well, status = {}) => object(name, verdict, undefined, status) as Unit;
export const relation = (name: string, endpoints: string[], verdict = well, spec = {}, status = {}) =>
  object(name, verdict, { endpoints, ...spec }, status) as Relation;
export const model = (verdict = well) => object('shop', verdict, {}, {}) as Model;

export const shop = (contents: Partial<ModelContents>): ModelContents => ({
  name: 'shop',
  model: model(),
  applications: [],
  units: [],
  relations: [],
  ...contents,
});

/** One run a second, each written as `HOOK` or `HOOK:OUTCOME`. */
export const history = (...runs: string[]): HookRun[] =>
  runs.map((text, index) => {
    const [hook, outcome = 'succeeded'] = text.split(':');
    return { hook, outcome, startedAt: new Date(later(index)).toISOString(), durationMs: 5 } as HookRun;
  });
