import { expect, test } from 'vitest';
import type { Application } from '../../src/api/application.ts';
import { conditionsFor, ready, stalled, type Verdict, waiting } from '../../src/api/verdict.ts';
import type { View } from '../../src/operator/context.ts';
import { untilModelFollows } from '../../src/operator/status/stalls.ts';

const showing = (name: string, verdict: Verdict, metadata = {}) => ({
  metadata: { namespace: 'm', name, uid: name, generation: 1, ...metadata },
  status: { observedGeneration: 1, conditions: conditionsFor(verdict, 1, [], 0) },
});
const [fine, busy] = [ready('Ready', ''), waiting('HooksPending', '')];
const [broken, passedOn] = [stalled('HookFailed', ''), stalled('DependencyStalled', '')];
const usual = { own: busy, model: broken, other: fine, metadata: {}, hasLedger: true };

test.for([
  ['the Model shows a stall that nothing has any more', {}, true],
  ['its own status has yet to drop the stall', { own: broken }, true],
  ['another object only passed its stall on', { other: passedOn }, true],
  ['the Model has followed', { model: busy }, false],
  ['another object is the cause', { other: broken }, false],
  ['it is Ready already', { own: fine }, false],
  ["the Model's deletion is stalled", { metadata: { deletionTimestamp: 'now' } }, false],
  ["the Model's ledger is lost", { hasLedger: false }, false],
] as const)('whether an Application waits for its Model when %s', ([, changes, waits]) => {
  const { own, model, other, metadata, hasLedger } = { ...usual, ...changes };
  const web = showing('web', own) as Application;
  const cluster = {
    models: { get: () => showing('m', model, metadata) },
    applications: { by: () => [web] },
    relations: { by: () => [showing('web-db', other)] },
  };
  const view = { cluster, ledgers: { model: () => (hasLedger ? {} : undefined) }, now: () => 0 } as unknown as View;
  expect(untilModelFollows(view, web)?.reason).toBe(waits ? 'Recovering' : undefined);
});
