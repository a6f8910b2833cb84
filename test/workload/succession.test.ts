// The number, base and image of each charm that an application is refreshed to.
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { type Application, applicationSpec } from '../../src/api/application.ts';
import { type Model, modelSpec } from '../../src/api/model.ts';
import { charmUrl } from '../../src/lifecycle/ledger/charm-url.ts';
import { acceptedRevision, type Revision } from '../../src/lifecycle/ledger/ledger.ts';
import { inline, inlineValues } from '../../src/lifecycle/ledger/values.ts';
import { imageSettings, parseSettings } from '../../src/operator/runtime/settings.ts';
import { identify, planSpec, type SpecInputs } from '../../src/workload/spec/plan.ts';
import { withRevisionsInUse } from '../../src/workload/spec/revisions.ts';
import { configSources } from '../../src/workload/spec/secret-refs.ts';
import { charmOf } from '../charm/fixtures.ts';
import { indexOf, model } from '../lifecycle/ledgers.ts';

const chart = { repository: 'example.org/base', images: {}, default: 'plain:1' };

function build(content: string, releases: string[] = [], more: Partial<Revision> = {}): Revision {
  const bases = releases.map((channel) => ({ name: 'ubuntu', channel }));
  const charm = charmOf({ 'metadata.yaml': 'name: web', 'manifest.yaml': stringify({ bases }) });
  return { charm, source: content, archive: { stored: inline(content) }, resources: {}, ...more };
}

function deployment(charmBases: object = chart) {
  const ledgers = indexOf(model('m'));
  const settings = parseSettings(JSON.stringify({ url: 'https://hookline.example', image: 'agent', charmBases }));
  const spec = applicationSpec.parse({ charm: { charmhub: { name: 'web' } } });
  const current = () => ledgers.applicationsIn('m')[0];
  return {
    refresh(revision: Revision, roll?: string) {
      const inputs: SpecInputs = {
        ...{ ledgers, revision, modelUuid: 'm-uuid', kubernetes: '1.34.0', now: 0, volumes: [], passedOn: [] },
        object: {
          metadata: { name: 'web', namespace: 'm', annotations: { 'hookline.dev/roll': roll } },
          spec,
        } as Application,
        model: { spec: modelSpec.parse({}) } as Model,
        sources: configSources(() => undefined, {}),
        images: imageSettings(settings),
        newTicketKey: () => 'key',
      };
      const { app, writes } = planSpec(inputs, identify(inputs), inlineValues);
      ledgers.apply(writes);
      const { inputs: digest, pod } = app.accepted.template;
      const url = charmUrl(acceptedRevision(app), 'amd64');
      return { url, image: pod.spec?.containers[0].image, digest, writes: writes.length };
    },
    finishRollout: () => ledgers.put(withRevisionsInUse(current(), [])),
  };
}

test("a local charm's number rises with each refresh, unless pods may still run that archive", () => {
  const { refresh, finishRollout } = deployment();
  const urls = (...contents: string[]) => contents.map((content) => refresh(build(content)).url);
  expect(urls('a', 'a', 'b', 'a', 'c')).toEqual([0, 0, 1, 0, 2].map((number) => `local:web-${number}`));
  finishRollout();
  expect(urls('a')).toEqual(['local:web-3']);
  expect(refresh(build('a')).writes).toBe(0);
});

test('a roll counts as a refresh, once', () => {
  const { refresh } = deployment();
  const urls = [undefined, 'x', 'x', undefined, 'y'].map((roll) => refresh(build('a'), roll).url);
  expect(urls).toEqual([0, 1, 1, 1, 2].map((number) => `local:web-${number}`));
});

test("a new resource leaves the charm's number alone", () => {
  const { refresh } = deployment();
  for (const content of ['a', 'b']) refresh(build(content));
  expect(refresh(build('b', [], { resources: { site: { type: 'oci-image', image: 'site:2' } } })).url).toBe(
    'local:web-1',
  );
});

test("a Charmhub charm's URL has its architecture and its revision, and takes no local number", () => {
  const { refresh } = deployment();
  expect(refresh(build('a', [], { charmhub: { revision: 7, resources: {} } })).url).toBe('ch:amd64/web-7');
  expect(refresh(build('b')).url).toBe('local:web-0');
});

test.for<[string, object, string[], string]>([
  ["is named for the charm's newest base", chart, ['22.04', '26.04', '24.04'], 'example.org/base:ubuntu-26.04'],
  ['can be replaced for one base', { ...chart, images: { 'ubuntu@24.04': 'own:1' } }, ['24.04'], 'own:1'],
  [
    'is the newest listed, with no repository',
    { repository: '', images: { 'ubuntu@22.04': 'own:1' } },
    ['24.04', '22.04'],
    'own:1',
  ],
  ['is the default for a charm with no base', chart, [], 'plain:1'],
  ['is the default for every charm with `images: null`', { ...chart, images: null }, ['24.04'], 'plain:1'],
  ['is so too when Helm drops that key', { ...chart, images: undefined }, ['24.04'], 'plain:1'],
])("the charm container's image %s", ([, charmBases, releases, image]) => {
  expect(deployment(charmBases).refresh(build('a', releases)).image).toBe(image);
});

test('no image is named after a base that is no Ubuntu release', () => {
  expect(() => deployment().refresh(build('a', ['devel']))).toThrow('no image is set for ubuntu@devel');
});

test('a refresh keeps the running base for as long as the charm is built for it', () => {
  const { refresh } = deployment();
  const builds = [build('a', ['22.04']), build('b', ['24.04', '22.04']), build('c', ['24.04', '26.04'])];
  expect(builds.map((each) => refresh(each).image?.slice(-5))).toEqual(['22.04', '22.04', '26.04']);
});

test('moving one Charmhub revision to another of its bases rolls the pods, once', () => {
  const { refresh } = deployment();
  const on = (base: string) =>
    refresh(build('a', ['22.04', '24.04'], { base, charmhub: { revision: 7, resources: {} } }));
  const [before, moved, again] = [on('ubuntu@22.04'), on('ubuntu@24.04'), on('ubuntu@24.04')];
  expect([before.image, moved.image]).toEqual(['example.org/base:ubuntu-22.04', 'example.org/base:ubuntu-24.04']);
  expect(moved.digest).not.toBe(before.digest);
  expect(again).toEqual({ ...moved, writes: 0 });
});
