import { expect, test } from 'vitest';
import type { ApplicationLedger, Revision } from '../../src/lifecycle/ledger/ledger.ts';
import { sourceOf } from '../../src/workload/spec/resources.ts';
import { keptUpload, revisionAtHand, withRevisionsInUse } from '../../src/workload/spec/revisions.ts';

/** Each name is an upload's digest, apart from `inline`. */
function accepting(app: ApplicationLedger, name: string): ApplicationLedger {
  const source = sourceOf({ charm: name === 'inline' ? { files: {} } : { upload: name } });
  const revision = { source, archive: { stored: { digest: name, bytes: 1 } }, resources: {} } as Revision;
  return { ...app, accepted: { ...app.accepted, revision: name }, revisions: { ...app.revisions, [name]: revision } };
}

test.for<[string, string[][], string[]]>([
  ['the two before the latest', [['a'], ['b'], ['c'], ['d']], ['b', 'c', 'd']],
  ['the last that rolled out, after many tries', [['a'], ['b', 'c', 'd', 'e']], ['a', 'd', 'e']],
  ['as many after going back', [['a'], ['b'], ['c'], ['b']], ['a', 'b', 'c']],
  ['none that is in its spec', [['a'], ['inline'], ['b'], ['c']], ['a', 'b', 'c']],
])('of its uploads an application keeps %s', ([, rollouts, kept]) => {
  let app = { revisions: {} } as ApplicationLedger;
  for (const tries of rollouts) app = withRevisionsInUse(tries.reduce(accepting, app), []);
  expect([...new Set(rollouts.flat())].filter((name) => keptUpload(app, name))).toEqual(kept);
});

test('an application keeps the files of its last two revisions, with their charms', () => {
  let app = { revisions: {} } as ApplicationLedger;
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) {
    app = accepting(app, name);
    const page = { type: 'file', stored: { digest: `${name}.html`, bytes: 1 } };
    const revision = { ...app.revisions[name], resources: { page } } as Revision;
    app = withRevisionsInUse({ ...app, revisions: { ...app.revisions, [name]: revision } }, []);
  }
  const kept = names.flatMap((name) => [name, `${name}.html`]).filter((digest) => keptUpload(app, digest));
  expect(kept).toEqual(['b', 'b.html', 'c', 'c.html', 'd', 'd.html']);
});

test.for<[object, boolean]>([
  [{ url: 'https://example.org/a.charm', sha256: 'a' }, true],
  [{ oci: 'example.org/a@sha256:a' }, true],
  [{ charmhub: { name: 'a', revision: 0 } }, true],
  [{ oci: 'example.org/a:1' }, false],
  [{ charmhub: { name: 'a', channel: 'stable' } }, false],
])('a refresh that is reverted to %j needs no source: %s', ([charm, isAtHand]) => {
  const spec = { charm } as never;
  const revisions = { good: { source: sourceOf(spec) }, bad: { source: 'another' } };
  const reverted = (revision: string) => revisionAtHand({ accepted: { revision }, revisions } as never, spec);
  expect([reverted('good'), reverted('bad')]).toEqual([revisions.good, isAtHand ? revisions.good : undefined]);
});
