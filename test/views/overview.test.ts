import { expect, test } from 'vitest';
import type { Model } from '../../src/api/model.ts';
import { stalled, waiting } from '../../src/api/verdict.ts';
import { overviewOf } from '../../src/views/overview.ts';
import { application, model, outage, relation, shop } from './objects.ts';

const failed = waiting('HookFailed', 'install failed');
const operational = (one: Model) => ({ ...one, status: { ...one.status, operational: true } }) as Model;
const problemsIn = (contents: Parameters<typeof shop>[0]) =>
  overviewOf([shop(contents)]).problems.map(({ kind, name, health }) => `${health} ${kind} ${name}`);

test('problems come worst first', () => {
  const applications = [
    application('starting', waiting('PodStarting', '')),
    application('blocked', waiting('Blocked', '')),
    application('slow', waiting('HookRunning', '')),
    application('well'),
    application('refused', stalled('InvalidConfig', '')),
    application('unplaced', waiting('Unschedulable', '')),
  ];
  expect(problemsIn({ applications })).toEqual([
    'failing application refused',
    'attention application blocked',
    'attention application unplaced',
    'working application slow',
    'working application starting',
  ]);
});

test("a model or a relation that only repeats an application's trouble is left out", () => {
  const relations = [
    relation('echo', ['web', 'db'], waiting('UnitFailed', '')),
    relation('joining', ['web', 'db'], waiting('Joining', '')),
    relation('held', ['web', 'db'], waiting('Paused', '')),
    relation('far', ['db', 'other/web'], stalled('DependencyStalled', '')),
    relation('typo', ['web', 'bd'], waiting('ApplicationNotFound', '')),
  ];
  const contents = { model: operational(model(failed)), applications: [application('web', failed)], relations };
  expect(problemsIn(contents)).toEqual(['failing application web', 'failing relation far', 'attention relation typo']);
  expect(problemsIn({ model: model(waiting('NamespaceNotFound', '')) })).toEqual(['attention model shop']);
});

test("a relation's misspelt end is listed though its other end is stalled", () => {
  const applications = [application('web', stalled('InvalidConfig', '')), application('db')];
  const relations = [
    relation('echo', ['web', 'db:sql'], stalled('DependencyStalled', '')),
    relation('far', ['web', 'other/cache'], stalled('DependencyStalled', '')),
    relation('typo', ['web', 'bd:sql'], stalled('DependencyStalled', '')),
  ];
  expect(problemsIn({ applications, relations })).toEqual(['failing application web', 'failing relation typo']);
});

test.for([
  ['ApplicationNotFound', { relations: [relation('typo', ['web', 'bd'], waiting('ApplicationNotFound', ''))] }],
  ['Paused', { applications: [application('web', waiting('Paused', ''))] }],
] as const)('an operational model that says %s is listed, unless a member says so', ([reason, members]) => {
  const alone = { model: operational(model(waiting(reason, ''))) };
  expect(problemsIn(alone)).toEqual(['attention model shop']);
  expect(problemsIn({ ...alone, ...members })).toEqual([expect.stringMatching(/relation typo|application web/)]);
});

test('models come worst first, and one with no operator is neither well nor failing', () => {
  const { models, problems } = overviewOf([
    shop({ name: 'a', applications: [application('web')] }),
    shop({ name: 'b', applications: [application('web', failed)], outage }),
    shop({ name: 'c', applications: [application('web', failed), application('db')] }),
  ]);
  expect(
    models.map(({ name, health, applications }) => [name, health, ...applications.map((app) => app.health)]),
  ).toEqual([
    ['c', 'failing', 'ready', 'failing'],
    ['b', 'unknown', 'unknown'],
    ['a', 'ready', 'ready'],
  ]);
  expect(problems.map(({ model }) => model)).toEqual(['c']);
});
