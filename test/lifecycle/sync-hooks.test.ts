import { expect, test } from 'vitest';
import { attemptOf, earlierFailure, withoutAction } from '../../src/lifecycle/hooks/sync-hooks.ts';
import { application } from './ledgers.ts';

const hook = { 'argocd.argoproj.io/hook': 'PostSync' };
const accepted = { revision: 'first', config: { digest: 'first' } };
const started = { at: 1, unit: 0, boot: 'b' };
const failed = { started, finished: { at: 2, failure: 'the table is locked', log: [] } };
const succeeded = { started, finished: { at: 2, log: [] } };

function attempt({ marks = hook as object, spec = {}, params = '{}', inForce = {}, annotations = {} } = {}) {
  const action = { metadata: { name: 'a', annotations: marks }, spec: { unit: 'db/leader', name: 'migrate', ...spec } };
  const app = application('db', { accepted: { ...accepted, ...inForce } });
  return attemptOf(action, params, app, { metadata: { name: 'db', annotations } });
}

/** The ledger after an Action has got this far, and has been deleted. */
const after = (progress: object, run = attempt(), before = application('db')) =>
  withoutAction({ ...before, actions: { a: { attempt: run, ...progress } } }, 'a', 3);

test.for<[object, boolean]>([
  [hook, true],
  [{ 'helm.sh/hook': 'post-install,post-upgrade' }, true],
  [{ 'helm.sh/hook': 'test' }, false],
  [{}, false],
])('whether an Action annotated %j is a sync hook', ([marks, isHook]) => {
  expect(attempt({ marks }) !== undefined).toBe(isHook);
});

test.for<[string, object, string | undefined]>([
  ['failed', failed, 'the table is locked'],
  ['was deleted as it ran', { started }, 'it was deleted while it ran'],
  ['succeeded', succeeded, undefined],
  ['never started', {}, undefined],
])('what a sync hook that %s leaves behind', ([, progress, failure]) => {
  expect(after(progress).actions).toEqual({});
  expect(earlierFailure(after(progress), attempt())?.failure).toBe(failure);
});

test('a failure counts while its Action is still there, as with generateName', () => {
  const app = application('db', { actions: { 'migrate-1': { attempt: attempt(), ...failed } } });
  expect(earlierFailure(app, attempt())).toMatchObject({ at: 2 });
});

test.for<[string, object]>([
  ['another charm', { inForce: { revision: 'second' } }],
  ['other config', { inForce: { config: { digest: 'second' } } }],
  ['another timeout', { spec: { timeout: '1h' } }],
  ['another value in a Secret', { params: '{"password":"new"}' }],
  ['the annotation', { annotations: { 'hookline.dev/rerun': '1' } }],
])('%s lets it run again, and its success clears the failure', ([, change]) => {
  expect(earlierFailure(after(failed), attempt(change))).toBeUndefined();
  expect(after(succeeded, attempt(change), after(failed)).failedAttempts).toBeUndefined();
});

test("another hook's success clears nothing", () => {
  const app = after(succeeded, attempt({ spec: { name: 'backup' } }), after(failed));
  expect(earlierFailure(app, attempt())).toBeDefined();
});
