import { expect, test } from 'vitest';
import { accept, type Proposal } from '../../src/workload/spec/acceptance.ts';
import { proposal } from './proposal.ts';

const metadata = { name: 'rule' };
const under = (quota: object, limits: object[] = [], hasPods = false) =>
  ({
    quotas: [{ metadata, spec: quota }],
    limitRanges: [{ metadata, spec: { limits } }],
    hasPods,
  }) as Proposal['admission'];
const cpu = { hard: { 'requests.cpu': '4', 'limits.cpu': '4' } };

/** Each container's CPU as REQUEST-LIMIT: the init container's, the charm's and the workload's. */
function cpuOf(admission: Proposal['admission'], charm?: object): string {
  const spec = { pod: { containers: { charm: { resources: charm } } } };
  const { initContainers = [], containers = [] } = accept({ ...proposal(spec), admission }).template.pod.spec ?? {};
  return [...initContainers, ...containers]
    .map(({ resources }) => `${resources?.requests?.cpu ?? ''}-${resources?.limits?.cpu ?? ''}`)
    .join(' ');
}

test.for<[string, Proposal['admission'], object | undefined, string]>([
  ['a quota on something else', under({ hard: { pods: '9', memory: '1Gi' } }), undefined, '- - -'],
  ['a quota on requests', under({ hard: { cpu: '4' } }), undefined, '10m- 10m- 10m-'],
  ['a quota on limits too', under(cpu), undefined, '10m-500m 10m-500m 10m-'],
  ['a quota of long-running pods', under({ ...cpu, scopes: ['NotTerminating'] }), undefined, '10m-500m 10m-500m 10m-'],
  ['a quota of jobs', under({ ...cpu, scopes: ['Terminating'] }), undefined, '- - -'],
  ['defaults', under(cpu, [{ type: 'Container', default: { cpu: '1' } }]), undefined, '- - -'],
  ["the spec's limit", under(cpu), { limits: { cpu: 2 } }, '10m-2 -2 10m-'],
  ["the spec's large request", under(cpu), { requests: { cpu: '1' } }, '10m-1 1-1 10m-'],
  [
    "a ratio and the spec's small request",
    under({}, [{ type: 'Container', maxLimitRequestRatio: { cpu: '2500m' } }]),
    { requests: { cpu: '50m' } },
    '50m-100m 50m-100m -',
  ],
])('what is filled in under %s', ([, admission, charm, expected]) => {
  expect(cpuOf(admission, charm)).toBe(expected);
});

test('a template is fitted to a later quota once, and only while the application has no pod', () => {
  const before = accept(proposal({}));
  expect(accept({ ...proposal({}), before, admission: under(cpu, [], true) })).toBe(before);
  const fitted = accept({ ...proposal({}), before, admission: under(cpu) });
  expect(fitted.template).toEqual({ ...accept({ ...proposal({}), admission: under(cpu) }).template, refits: 1 });
  expect(accept({ ...proposal({}), before: fitted, admission: under(cpu) })).toBe(fitted);
});

const podMax = (cpu: string) => under({}, [{ type: 'Pod', max: { cpu } }]);

test.for<[string, Proposal['admission'], Proposal['admission']]>([
  [
    'defaults are added',
    under(cpu),
    under(cpu, [{ type: 'Container', default: { cpu: '100m' }, max: { cpu: '200m' } }]),
  ],
  ["a pod's maximum is corrected", podMax('4m'), podMax('400m')],
  ['the quota is removed', under(cpu), under({})],
])("what was filled in gives way when %s, and the spec's own stays", ([, earlier, admission]) => {
  const given = proposal({ pod: { containers: { app: { resources: { requests: { cpu: '1m' } } } } } });
  const before = accept({ ...given, admission: earlier });
  const { template } = accept({ ...given, before, admission });
  expect(template).toEqual({ ...accept({ ...given, admission }).template, refits: 1 });
  expect(template.pod.spec?.containers[1]?.resources).toEqual({ requests: { cpu: '1m' } });
});

test.for([undefined, {}, { limits: { cpu: 2, memory: '1024Mi' } }])(
  'a stored template with the resources %j stays as it is where there are no rules',
  (resources) => {
    const given = proposal({ pod: { containers: { 'charm-init': { resources }, app: { resources } } } });
    const before = JSON.parse(JSON.stringify(accept(given)));
    expect(accept({ ...given, before, admission: { quotas: [], limitRanges: [], hasPods: false } })).toBe(before);
  },
);
