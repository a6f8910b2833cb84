/**
 * The chain of causes from an application, a relation or a model that is not Ready down to what a person can act on.
 *
 * Some causes need more than the model's objects, such as a pod's log. `detailsNeeded` says which, the caller reads
 * them, and `explain` builds the chain.
 */
import type { Application } from '../api/application.ts';
import { hasEnd, parseEndpoint } from '../api/endpoint.ts';
import type { KubeEvent } from '../api/kubernetes.ts';
import { splitUnit } from '../api/names.ts';
import { hasTrait } from '../api/reasons.ts';
import { byText } from '../api/records.ts';
import type { Relation } from '../api/relation.ts';
import type { Unit } from '../api/unit.ts';
import { isCharmsWord, isFault, type Verdict, verdictOf, worstAmong } from '../api/verdict.ts';
import { isHookName } from '../lifecycle/status/activity.ts';
import { lastFailureOutput } from './hook-log.ts';
import { byName, jujuName } from './names.ts';
import { lastStanding, notFound, type Standing } from './standing.ts';
import type { ModelContents } from './status.ts';

export interface Finding extends Standing {
  subject: string;
  /** The charm's own status, unless the message already has it. */
  charmSays?: string;
  /** What to do next, if the message does not say. */
  next?: string;
  /** A hook's or a container's output, or a pod's events. */
  evidence?: string[];
  causes?: Finding[];
}

export interface DetailsNeeded {
  /** Units with a failed hook. */
  hookLogs: Unit[];
  /** Units that are not Ready for any other reason. */
  pods: Unit[];
  /** Names from `waitFor`. */
  statefulSets: string[];
}

export interface PodTrouble {
  warnings: KubeEvent[];
  /** The end of the log of a container that has crashed. */
  crashLog: string;
}

/** By object name. Whatever could not be read is left out. */
export interface Details {
  /** The log of the charm container. */
  hookLogs: Map<string, string>;
  pods: Map<string, PodTrouble>;
  statefulSets: Map<string, Standing>;
}

/** Units mostly fail alike, so only the first few are explained. */
const mostUnits = 5;
const mostWarnings = 3;

const isUnready = ({ kind }: Verdict): boolean => kind !== 'ready';
const hasFailed = (unit: Unit): boolean => verdictOf(unit).reason === 'HookFailed';

const applicationNamed = ({ applications }: ModelContents, name: string): Application | undefined =>
  applications.find(({ metadata }) => metadata.name === name);

function lastFailedHook(unit: Unit): string | undefined {
  if (!hasFailed(unit)) return undefined;
  return unit.status?.history?.findLast(({ hook, outcome }) => outcome === 'failed' && isHookName(hook))?.hook;
}

/** An application's unready units, those with a failed hook first, and its `waitFor` until its first hook has run. */
function suspectsOf(contents: ModelContents, app: Application) {
  const units = contents.units.filter(({ metadata }) => splitUnit(metadata.name)?.application === app.metadata.name);
  const unready = units
    .filter((unit) => isUnready(verdictOf(unit)))
    .sort((a, b) => Number(hasFailed(b)) - Number(hasFailed(a)) || byName(a, b));
  const hasStarted = units.some(({ status }) => status?.history?.length);
  return { units: unready.slice(0, mostUnits), dependencies: hasStarted ? [] : (app.spec.waitFor ?? []) };
}

/** The applications at a relation's ends, of those in this model. */
export const endsOf = (contents: ModelContents, { spec }: Relation): Application[] =>
  spec.endpoints
    .map((endpoint) => parseEndpoint(endpoint, contents.name))
    .flatMap(({ model, application }) => (model === contents.name && applicationNamed(contents, application)) || []);

/** Those that stall first, since others often only wait for them. */
const worstFirst = <T extends Application | Relation>(objects: T[]): T[] =>
  objects
    .filter((object) => isUnready(verdictOf(object)))
    .sort((a, b) => Number(verdictOf(b).kind === 'stalled') - Number(verdictOf(a).kind === 'stalled') || byName(a, b));

export function detailsNeeded(contents: ModelContents, ...apps: Application[]): DetailsNeeded {
  const reached = new Map(apps.map((app) => [app.metadata.name, app]));
  const units: Unit[] = [];
  const statefulSets = new Set<string>();
  // A Map's iterator also visits the entries that are added during the loop.
  for (const one of reached.values()) {
    if (!isUnready(verdictOf(one))) continue;
    const suspects = suspectsOf(contents, one);
    units.push(...suspects.units);
    for (const { kind, name } of suspects.dependencies) {
      const awaited = applicationNamed(contents, name);
      if (kind !== 'Application') statefulSets.add(name);
      else if (awaited && !reached.has(name)) reached.set(name, awaited);
    }
  }
  return {
    hookLogs: units.filter(lastFailedHook),
    pods: units.filter((unit) => !lastFailedHook(unit)),
    statefulSets: [...statefulSets],
  };
}

function findingOf(subject: string, object: Application | Unit): Finding {
  const standing = lastStanding(object);
  const { state, message } = object.status?.workload ?? {};
  const isNews = message && state !== 'error' && !standing.message.includes(message);
  return { subject, ...standing, charmSays: isNews ? `${state}: ${message}` : undefined };
}

function nextStep(model: string, application: string, verdict: Verdict): string | undefined {
  const logs = `\`hookline logs -n ${model} ${application}\``;
  if (verdict.reason === 'Blocked') return `do what the charm asks; ${logs} may say more`;
  if (verdict.reason === 'RolloutPaused') return "go on with the charm's own upgrade steps, or put the old spec back";
  return isCharmsWord(verdict) || !isFault(verdict) ? `wait; if it lasts, read ${logs}` : undefined;
}

function evidenceFor(unit: Unit, details: Details): string[] {
  const hook = lastFailedHook(unit);
  if (hook) return lastFailureOutput(details.hookLogs.get(unit.metadata.name) ?? '', hook);
  const { warnings = [], crashLog = '' } = details.pods.get(unit.metadata.name) ?? {};
  const events = warnings
    .toSorted((a, b) => byText(a.lastTimestamp ?? '', b.lastTimestamp ?? ''))
    .slice(-mostWarnings)
    .map(({ reason, message }) => `event ${reason}: ${message}`);
  return [...events, ...crashLog.split('\n').filter(Boolean)];
}

const relationFinding = (relation: Relation): Finding => ({
  subject: `relation ${relation.metadata.name}`,
  ...lastStanding(relation),
});

const relationFindings = (contents: ModelContents, name: string): Finding[] =>
  contents.relations.filter(({ spec }) => hasEnd(spec.endpoints, contents.name, name)).map(relationFinding);

/** `waiters` are the applications that led here through `waitFor`, which may form a cycle. */
function explainApplication(contents: ModelContents, app: Application, details: Details, waiters: string[]): Finding {
  const { name } = app.metadata;
  const finding = findingOf(`application ${name}`, app);
  if (!isUnready(finding) || waiters.includes(name)) return finding;

  const { units, dependencies } = suspectsOf(contents, app);
  const model = contents.model && hasTrait(finding, 'aboutModel') ? [contents.model] : [];
  const causes = [
    ...model.map((one) => ({ subject: `model ${contents.name}`, ...lastStanding(one) })),
    ...dependencies.map(({ kind, name: other }): Finding => {
      if (kind !== 'Application')
        return { subject: `statefulset ${other}`, ...(details.statefulSets.get(other) ?? notFound) };
      const awaited = applicationNamed(contents, other);
      if (!awaited) return { subject: `application ${other}`, ...notFound };
      return explainApplication(contents, awaited, details, [...waiters, name]);
    }),
    ...units.map((unit) => ({ ...findingOf(`unit ${jujuName(unit)}`, unit), evidence: evidenceFor(unit, details) })),
    ...relationFindings(contents, name),
  ];
  return { ...finding, causes: causes.filter(isUnready), next: nextStep(contents.name, name, finding) };
}

const asLastHeard = (last: Finding): Finding => ({ ...last, subject: `when last heard of, ${last.subject}` });

/** With no operator, a Ready status cannot be trusted, but the last known fault is still worth showing. */
function withOutage({ outage }: ModelContents, last: Finding): Finding {
  if (!outage) return last;
  const causes = isUnready(last) ? [asLastHeard(last)] : [];
  return { subject: last.subject, ...outage, causes };
}

export const explain = (contents: ModelContents, app: Application, details: Details): Finding =>
  withOutage(contents, explainApplication(contents, app, details, []));

/** Each application's chain, without the relations, which the caller shows once. */
const causesAmong = (contents: ModelContents, apps: Application[], details: Details): Finding[] =>
  worstFirst(apps).map((app) => explainApplication({ ...contents, relations: [] }, app, details, []));

/** `details` must be those for `endsOf` it. */
export function explainRelation(contents: ModelContents, relation: Relation, details: Details): Finding {
  const finding = relationFinding(relation);
  const causes = isUnready(finding) ? causesAmong(contents, endsOf(contents, relation), details) : undefined;
  return withOutage(contents, { ...finding, causes });
}

/** `details` must be those for all its applications. A Model's status lags theirs, so it is ready only if they are. */
export function explainModel(contents: ModelContents, details: Details): Finding {
  const causes = [
    ...causesAmong({ ...contents, model: undefined }, contents.applications, details),
    ...worstFirst(contents.relations).map(relationFinding),
  ];
  const { model, outage } = contents;
  const subject = `model ${contents.name}`;
  if (!model) return { subject, ...(outage ?? notFound), causes: causes.map(asLastHeard) };
  const own = lastStanding(model);
  const standing = isUnready(own) ? own : (worstAmong(causes.map((cause) => [cause.subject, cause])) ?? own);
  const { kind, reason, message } = standing;
  return withOutage(contents, { subject, kind, reason, message, since: own.since, causes });
}
