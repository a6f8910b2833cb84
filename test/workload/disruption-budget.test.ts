import { expect, test } from 'vitest';
import type { DisruptionBudget, Pod } from '../../src/api/kubernetes.ts';
import { disruptionBudget, needsBudget, stuckLeavers } from '../../src/workload/objects/disruption-budget.ts';
import { affinityFor } from '../../src/workload/objects/spread.ts';
import { statefulSet } from '../../src/workload/objects/statefulset.ts';
import { application } from '../lifecycle/ledgers.ts';

const name = 'app.kubernetes.io/name';
const labels = { [name]: 'db', 'hookline.dev/application': 'db', tier: 'back' };
const pods = [{ metadata: { name: 'db-0', labels: { ...labels, role: 'primary' } } }] as Pod[];

const db = (accepted: object = {}, fields: object = {}) =>
  application('db', { accepted: { scale: 3, template: { pod: { metadata: { labels } } }, ...accepted }, ...fields });

const theirs = (selector?: object) => ({ metadata: { name: 'theirs' }, spec: { selector } }) as DisruptionBudget;
const where = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});

test.for<[number, object | undefined, boolean]>([
  [0, undefined, false],
  [1, undefined, false],
  [2, undefined, true],
  [2, { maxUnavailable: 2 }, false],
  [3, { maxUnavailable: 2 }, true],
  [1, { maxUnavailable: 0 }, true],
  [3, { enabled: false }, false],
])('%i units with the settings %j need a budget: %s', ([scale, disruptionBudget, isNeeded]) => {
  expect(needsBudget(db({ scale, disruptionBudget }), { budgets: [], pods })).toBe(isNeeded);
});

test('an application that is being removed needs no budget', () => {
  expect(needsBudget(db({}, { removal: { step: 'units' } }), { budgets: [], pods })).toBe(false);
});

test.for<[object | undefined, boolean]>([
  [undefined, false],
  [{}, true],
  [{ matchLabels: { [name]: 'db' } }, true],
  [{ matchLabels: { [name]: 'web' } }, false],
  [{ matchLabels: { [name]: 'db', role: 'primary' } }, true],
  [{ matchLabels: { [name]: 'db', role: 'backup' } }, false],
  [where('tier', 'In', 'front', 'back'), true],
  [where('tier', 'NotIn', 'back'), false],
  [where('zone', 'NotIn', 'a'), true],
  [where('role', 'Exists'), true],
  [where('constructor', 'Exists'), false],
  [where('tier', 'DoesNotExist'), false],
  [{ matchLabels: { tier: 'back' }, ...where(name, 'In', 'web') }, false],
])('another budget with the selector %j takes the place of ours: %s', ([selector, takesIt]) => {
  expect(needsBudget(db(), { budgets: [theirs(selector)], pods })).toBe(!takesIt);
});

test('another budget counts before there are pods, and also with a copy of our labels', () => {
  const ours = disruptionBudget(db(), []);
  const copy = { ...ours, metadata: { ...ours.metadata, name: 'db-pdb' } };
  expect(needsBudget(db(), { budgets: [ours], pods: [] })).toBe(true);
  expect(needsBudget(db(), { budgets: [ours, copy], pods: [] })).toBe(false);
});

test('our budget is still ours once its labels are edited away', () => {
  const ours = disruptionBudget(db(), [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'db-hookline', uid: 'anchor' }]);
  expect(needsBudget(db(), { budgets: [{ ...ours, metadata: { ...ours.metadata, labels: {} } }], pods })).toBe(true);
});

test('units prefer different nodes, unless the spec says how to spread them', () => {
  const usual = affinityFor(db(), {});
  expect(usual?.podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution).toHaveLength(1);
  expect(affinityFor(db(), { affinity: { nodeAffinity: {} } })).toEqual({ ...usual, nodeAffinity: {} });
  expect(affinityFor(db(), { affinity: { podAntiAffinity: {} } })).toEqual({ podAntiAffinity: {} });
  expect(affinityFor(db(), { topologySpreadConstraints: [{ maxSkew: 1 }] })).toBeUndefined();
});

test("a charm's patch replaces our anti-affinity, and not the user's", () => {
  const preferring = (weight: number) => ({
    podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight }] },
  });
  const afterPatch = (pod: object) => {
    const spec = { containers: [], affinity: affinityFor(db(), pod) };
    const app = db({ storage: {}, template: { inputs: 'same', pod: { spec } } });
    const live = structuredClone(statefulSet(app, [], 3, undefined));
    Object.assign(live.spec?.template.spec ?? {}, { affinity: preferring(1) });
    return statefulSet(app, [], 3, live).spec?.template.spec?.affinity;
  };
  expect(afterPatch({})).toEqual(preferring(1));
  expect(afterPatch({ affinity: preferring(2) })).toEqual(preferring(2));
});

test.for<[string, number, string, number]>([
  ['has only begun to leave', 1000, 'False', 1],
  ['is stuck leaving, and still serves', 120_000, 'True', 1],
  ['is stuck leaving, and has stopped', 120_000, 'False', 2],
])('the budget, with a unit that %s', ([, now, status, maxUnavailable]) => {
  const app = db({ scale: 2 }, { roster: { 0: {}, 1: {}, 2: { dying: { since: 0 } } } });
  const leaver = { metadata: { name: 'db-2' }, status: { conditions: [{ type: 'Ready', status }] } } as Pod;
  expect(disruptionBudget(app, [], stuckLeavers(app, [...pods, leaver], now)).spec).toMatchObject({ maxUnavailable });
});
