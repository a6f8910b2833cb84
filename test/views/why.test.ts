import { expect, test } from 'vitest';
import type { KubeEvent } from '../../src/api/kubernetes.ts';
import { stalled, waiting } from '../../src/api/verdict.ts';
import type { ModelContents } from '../../src/views/status.ts';
import {
  type Details,
  detailsNeeded,
  explain,
  explainModel,
  explainRelation,
  type Finding,
} from '../../src/views/why.ts';
import { application, history, model, outage, relation, shop, unit, well } from './objects.ts';

const failed = waiting('HookFailed', 'hook failed');
const starting = waiting('PodStarting', 'starting');
const held = waiting('WaitingFor', 'held');

const noDetails: Details = { hookLogs: new Map(), pods: new Map(), statefulSets: new Map() };

/** Explains the first application. */
const why = (contents: ModelContents, details: Partial<Details> = {}) =>
  explain(contents, contents.applications[0], { ...noDetails, ...details });

const chain = ({ subject, causes = [] }: Finding): string[] => [
  subject,
  ...causes.flatMap(chain).map((line) => `  ${line}`),
];

const awaiting = (name: string, ...others: string[]) =>
  application(name, held, { waitFor: others.map((other) => ({ kind: 'Application', name: other })) });

test('a Ready application has no causes, and nothing more is read for it', () => {
  const contents = shop({ applications: [application('web')], units: [unit('web-0', starting)] });
  expect(why(contents)).toEqual({ subject: 'application web', ...well });
  expect(detailsNeeded(contents, contents.applications[0])).toEqual({ hookLogs: [], pods: [], statefulSets: [] });
});

test('five unready units are explained at most, a failed hook first, and only their logs and pods are read', () => {
  const broken = unit('web-9', failed, { history: history('install:failed') });
  const units = [
    unit('web-0'),
    unit('web-2-0', starting),
    ...[6, 5, 4, 3, 2, 1].map((n) => unit(`web-${n}`, starting)),
  ];
  const contents = shop({ applications: [application('web', failed)], units: [...units, broken] });
  expect(chain(why(contents)).slice(1)).toEqual([9, 1, 2, 3, 4].map((n) => `  unit web/${n}`));
  const { hookLogs, pods } = detailsNeeded(contents, contents.applications[0]);
  expect(hookLogs).toEqual([broken]);
  expect(pods.map(({ metadata }) => metadata.name)).toEqual(['web-1', 'web-2', 'web-3', 'web-4']);
});

test("the evidence for a failed hook is that hook's output, even if an action has failed since", () => {
  const units = [unit('web-0', failed, { history: history('start:failed', 'action backup:failed') })];
  const log = ['INFO start agent: started', 'WARNING start stderr: no port', 'ERROR start agent: ended outcome=failed'];
  const hookLogs = new Map([['web-0', log.map((line) => `TIME ${line}`).join('\n')]]);
  const { causes } = why(shop({ applications: [application('web', failed)], units }), { hookLogs });
  expect(causes).toMatchObject([{ subject: 'unit web/0', evidence: ['no port'] }]);
});

test("the evidence for a pod is its last three warnings, then its crashed container's output", () => {
  const warnings = [3, 1, 4, 2].map(
    (n) => ({ reason: 'BackOff', message: `${n}`, lastTimestamp: `${n}` }) as KubeEvent,
  );
  const contents = shop({ applications: [application('web', starting)], units: [unit('web-0', starting)] });
  const { causes } = why(contents, { pods: new Map([['web-0', { warnings, crashLog: 'panic\n' }]]) });
  expect(causes?.[0].evidence).toEqual(['event BackOff: 2', 'event BackOff: 3', 'event BackOff: 4', 'panic']);
});

test('waitFor is followed down to units and StatefulSets, and a cycle ends', () => {
  const db = application('db', held, {
    waitFor: [
      { kind: 'StatefulSet', name: 'disk' },
      { kind: 'Application', name: 'web' },
    ],
  });
  const applications = [awaiting('web', 'db', 'cache', 'absent'), db, application('cache')];
  const contents = shop({ applications, units: [unit('db-0', starting)] });
  expect(detailsNeeded(contents, applications[0])).toMatchObject({ pods: contents.units, statefulSets: ['disk'] });
  const finding = why(contents, { statefulSets: new Map([['disk', starting]]) });
  expect(chain(finding)).toEqual([
    'application web',
    '  application db',
    '    statefulset disk',
    '    application web',
    '    unit db/0',
    '  application absent',
  ]);
  expect(finding.causes).toMatchObject([{ causes: [{ reason: 'PodStarting' }, {}, {}] }, { reason: 'NotFound' }]);
});

test('waitFor is no cause once a hook has run', () => {
  const units = [unit('web-0', well, { history: history('install') })];
  expect(chain(why(shop({ applications: [awaiting('web', 'absent')], units })))).toEqual(['application web']);
});

test("only the application's own unready relations are causes, and the Model only if the reason points there", () => {
  const joining = waiting('Joining', '');
  const relations = [
    relation('own', ['shop/web:db', 'sql'], joining),
    relation('joined', ['web', 'cache']),
    relation('namesake', ['other/web', 'sql'], joining),
  ];
  const chainFor = (verdict: typeof well) =>
    chain(why(shop({ model: model(held), applications: [application('web', verdict)], relations }))).slice(1);
  expect(chainFor(starting)).toEqual(['  relation own']);
  expect(chainFor(waiting('ModelNotReady', ''))).toEqual(['  model shop', '  relation own']);
});

test.for([
  [stalled('Blocked', ''), 'do what the charm asks; `hookline logs -n shop web` may say more'],
  [starting, 'wait; if it lasts, read `hookline logs -n shop web`'],
  [stalled('InvalidConfig', ''), undefined],
] as const)('the next step for %j', ([verdict, next]) => {
  expect(why(shop({ applications: [application('web', verdict)] })).next).toBe(next);
});

test("the charm's status is added unless the message has it", () => {
  const says = (message: string) => {
    const workload = { state: 'waiting', message: 'no database' };
    return why(shop({ applications: [application('web', waiting('Waiting', message), {}, { workload })] })).charmSays;
  };
  expect(says('a pod is starting')).toBe('waiting: no database');
  expect(says('web/0: no database')).toBeUndefined();
});

test('with no operator, that is the answer, and a fault that was last heard of is its cause', () => {
  const during = (verdict: typeof well) => why(shop({ applications: [application('web', verdict)], outage }));
  expect(during(well)).toEqual({ subject: 'application web', ...outage, causes: [] });
  expect(chain(during(failed))).toEqual(['application web', '  when last heard of, application web']);
});

const troubled = shop({
  applications: [application('api', starting), application('db', stalled('InvalidConfig', 'bad')), application('web')],
  units: [unit('api-0', starting)],
  relations: [relation('far', ['api', 'other/db'], held), relation('fine', ['web', 'db'])],
});

test('a Model that still reads as Ready is not, and its causes come once each, a stall first', () => {
  const finding = explainModel(troubled, noDetails);
  expect(finding.kind).toBe('stalled');
  expect(chain(finding)).toEqual([
    'model shop',
    '  application db',
    '  application api',
    '    unit api/0',
    '  relation far',
  ]);
});

test("with no operator, a tenant's model still shows its last known faults", () => {
  const finding = explainModel({ ...troubled, model: undefined, outage }, noDetails);
  expect(finding).toMatchObject(outage);
  expect(finding.causes?.[0].subject).toBe('when last heard of, application db');
});

test('a Relation leads to its ends in this model, and not to a namesake of the far one', () => {
  const [far, fine] = troubled.relations.map((one) => chain(explainRelation(troubled, one, noDetails)));
  expect(far).toEqual(['relation far', '  application api', '    unit api/0']);
  expect(fine).toEqual(['relation fine']);
});
