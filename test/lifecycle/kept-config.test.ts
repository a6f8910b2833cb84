import { expect, test } from 'vitest';
import { configFor, revisionsWith } from '../../src/lifecycle/hooks/kept-config.ts';
import { type Accepted, type ApplicationLedger, acceptedRevision } from '../../src/lifecycle/ledger/ledger.ts';
import { charmOf } from '../charm/fixtures.ts';
import { World } from './world.ts';

const charmWith = (options: string) => charmOf({ 'config.yaml': `options: {${options}}` });

function deployed(options: string, config: Accepted['config']) {
  const world = new World({ web: charmWith(options) });
  world.accept('web', { config });
  return { ledgers: world.ledgers, app: world.app('web') };
}

function refreshed(app: ApplicationLedger, revision: string, options: string, config: Accepted['config']) {
  const revisions = revisionsWith(app, revision, { ...acceptedRevision(app), charm: charmWith(options) });
  return { ...app, revisions, accepted: { ...app.accepted, revision, config } };
}

const inFirstPod = (app: ApplicationLedger) => configFor(app.revisions.r, app.accepted);
const old = 'old: {type: int, default: 1}';

test.each([
  ['renamed', 'new: {type: int}', { new: 5 }, 123],
  ['given another type', 'old: {type: string}', { old: 'many' }, 123],
  ['given a type whose value happens to fit', 'old: {type: float}', { old: 2 }, 123],
  ['changed', old, { old: 5 }, 5],
  ['reset', old, {}, 1],
])('an old pod’s option that is %s along with the charm', (_, options, config, expected) => {
  expect(inFirstPod(refreshed(deployed(old, { old: 123 }).app, 'b', options, config))).toEqual({ old: expected });
});

test('an old pod keeps its last value through further refreshes, until a charm has the option again', () => {
  const changed = refreshed(deployed(old, { old: 123 }).app, 'b', old, { old: 5 });
  const dropped = refreshed(refreshed(changed, 'c', '', {}), 'd', '', {});
  expect(inFirstPod(dropped)).toEqual({ old: 5 });
  expect(inFirstPod(refreshed(dropped, 'e', old, { old: 7 }))).toEqual({ old: 7 });
  expect(inFirstPod(refreshed(dropped, 'r', old, {}))).toEqual({ old: 1 });
});
