/**
 * The metrics that name a model or an application. Each has a fixed set of series, and only so many applications are
 * named, so that no tenant can flood Prometheus by making more.
 */
import type { Application } from '../../api/application.ts';
import type { KubeObject } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { splitUnit } from '../../api/names.ts';
import { byText } from '../../api/records.ts';
import type { Relation } from '../../api/relation.ts';
import type { Unit } from '../../api/unit.ts';
import { verdictOf } from '../../api/verdict.ts';
import { isHookName } from '../../lifecycle/status/activity.ts';
import { keyOf } from '../state/cluster.ts';
import type { HookCounts, Metrics, Sample } from './metrics.ts';

/** What this replica serves, at one scrape. */
export interface Tenants {
  models: Model[];
  applications: Application[];
  relations: Relation[];
  units: Unit[];
  now: number;
}

/** Stands for those of a model's applications that are over the limit. No application can have this name. */
const others = '_other';

const states = ['ready', 'waiting', 'stalled', 'paused'];
const unitStates = ['ready', 'waiting', 'error', 'lost'];

const stateOf = (object: Model | Application | Relation): string =>
  object.status?.paused ? 'paused' : verdictOf(object).kind;

function unitStateOf(unit: Unit): string {
  const agent = unit.status?.agent?.state;
  if (agent === 'error' || agent === 'lost') return agent;
  return verdictOf(unit).kind === 'ready' ? 'ready' : 'waiting';
}

const modelOf = ({ metadata }: KubeObject): string => metadata.namespace ?? '';

const oldestFirst = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
  byText(a.creationTimestamp ?? '', b.creationTimestamp ?? '') || byText(a.name, b.name);

/** Models take turns, each with its oldest first, so that one with very many does not crowd out the rest. */
function toName(applications: Application[], most: number): Set<Application> {
  const byModel = Map.groupBy(applications.toSorted(oldestFirst), modelOf);
  const turns = [...byModel.values()].flatMap((apps) => apps.map((app, turn) => ({ app, turn })));
  turns.sort((a, b) => a.turn - b.turn);
  return new Set(turns.slice(0, most).map(({ app }) => app));
}

/** One application, or all of a model's that are not named. */
interface Group {
  labels: { model: string; application: string };
  applications: Application[];
  units: Unit[];
}

function groupsOf({ models, applications, units }: Tenants, most: number): Group[] {
  // Anybody may make an Application in a namespace of their own, but only an administrator makes a Model.
  const known = new Set(models.map(({ metadata }) => metadata.name));
  const inModels = applications.filter((app) => known.has(modelOf(app)));
  const named = toName(inModels, most);
  const unitsBy = Map.groupBy(units, (unit) => keyOf(modelOf(unit), splitUnit(unit.metadata.name)?.application ?? ''));
  const grouped = Map.groupBy(inModels, (app) => keyOf(modelOf(app), named.has(app) ? app.metadata.name : others));
  return [...grouped].map(([key, apps]) => {
    const [model = '', application = ''] = key.split('/');
    const units = apps.flatMap(({ metadata }) => unitsBy.get(keyOf(model, metadata.name)) ?? []);
    return { labels: { model, application }, applications: apps, units };
  });
}

/** Zeros are given too: an alert or a graph cannot tell a missing series from a missing operator. */
const tally = (labels: Record<string, string>, all: string[], found: string[]): Sample[] =>
  all.map((state) => [{ ...labels, state }, found.filter((one) => one === state).length]);

/** The age in seconds of the oldest running hook, and of the oldest action or command. */
export function longestRunning(units: Unit[], now: number): [kind: string, seconds: number][] {
  const oldest = { hook: 0, request: 0 };
  for (const { status } of units) {
    if (!status?.running) continue;
    const kind = isHookName(status.running.hook) ? 'hook' : 'request';
    oldest[kind] = Math.max(oldest[kind], (now - Date.parse(status.running.startedAt)) / 1000);
  }
  return Object.entries(oldest);
}

export function addTenantMetrics(metrics: Metrics, tenants: () => Tenants, mostApplications: number): void {
  const named = ['model', 'application'];
  const read = metrics.oncePerScrape(tenants);
  const groups = metrics.oncePerScrape(() => groupsOf(read(), mostApplications));
  const eachGroup = (samples: (group: Group, now: number) => Sample[]) => () =>
    groups().flatMap((group) => samples(group, read().now));
  // A sum over the others would fall when one is deleted, which a counter must not.
  const eachNamed = (samples: (labels: Group['labels'], counts: HookCounts) => Sample[]) =>
    eachGroup(({ labels }) =>
      labels.application === others ? [] : samples(labels, metrics.hooksOf(keyOf(labels.model, labels.application))),
    );

  metrics.gauge('hookline_model_state', '1 for the state that a Model is in.', ['model', 'state'], () =>
    read().models.flatMap((model) => tally({ model: model.metadata.name }, states, [stateOf(model)])),
  );
  metrics.gauge('hookline_model_relations', "A model's Relations by their state.", ['model', 'state'], () => {
    const { models, relations } = read();
    const byModel = Map.groupBy(relations, modelOf);
    return models.flatMap(({ metadata: { name } }) =>
      tally({ model: name }, states, (byModel.get(name) ?? []).map(stateOf)),
    );
  });
  metrics.gauge(
    'hookline_application_state',
    '1 for the state that an Application is in.',
    [...named, 'state'],
    eachGroup(({ labels, applications }) => tally(labels, states, applications.map(stateOf))),
  );
  metrics.gauge(
    'hookline_application_units',
    "An application's units by their state.",
    [...named, 'state'],
    eachGroup(({ labels, units }) => tally(labels, unitStates, units.map(unitStateOf))),
  );
  metrics.gauge(
    'hookline_application_longest_running_seconds',
    "The age of an application's oldest job that still runs.",
    [...named, 'kind'],
    eachGroup(({ labels, units }, now) => longestRunning(units, now).map(([kind, age]) => [{ ...labels, kind }, age])),
  );
  metrics.total(
    'hookline_application_hooks_total',
    "An application's hooks that ended, by outcome.",
    [...named, 'outcome'],
    eachNamed((labels, { succeeded, failed }) => [
      [{ ...labels, outcome: 'succeeded' }, succeeded],
      [{ ...labels, outcome: 'failed' }, failed],
    ]),
  );
  metrics.total(
    'hookline_application_hook_seconds_total',
    "How long an application's hooks ran.",
    named,
    eachNamed((labels, { seconds }) => [[labels, seconds]]),
  );
}
