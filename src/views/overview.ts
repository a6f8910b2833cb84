/** Several models at a glance: the health of each, and what is wrong in any of them. */
import { hasEnd, parseEndpoint } from '../api/endpoint.ts';
import type { Reason } from '../api/reasons.ts';
import { byText } from '../api/records.ts';
import { type Health, healthOf, worstFirst, worstHealth } from './health.ts';
import { type ModelContents, type Summary, summarise } from './status.ts';

export interface Problem {
  model: string;
  kind: 'model' | 'application' | 'relation';
  name: string;
  health: Health;
  reason: Reason;
  message: string;
  since?: string;
}

export interface ModelCard {
  name: string;
  health: Health;
  applications: { name: string; health: Health }[];
  units: number;
  relations: number;
  /** Set while no operator is active. */
  outage?: string;
}

export interface Overview {
  /** The worst first. */
  models: ModelCard[];
  /** The worst first, and among equals the newest. An object that only repeats another's trouble is left out. */
  problems: Problem[];
}

function problemsOf(contents: ModelContents): Problem[] {
  if (contents.outage) return [];
  const { model, applications, relations } = summarise({ ...contents, units: [] });
  // An operational Model repeats its members' trouble, unless no member is there to have it.
  const hasOwnFault =
    contents.model?.status?.operational !== true ||
    (model.reason === 'ApplicationNotFound' && !relations.some(({ reason }) => reason === model.reason)) ||
    (model.reason === 'Paused' && applications.length === 0);
  const unready = applications.filter(({ ready }) => !ready);
  const isMissing = (end: string) => {
    const { model, application } = parseEndpoint(end, contents.name);
    return model === contents.name && !applications.some(({ name }) => name === application);
  };
  // A stall that is passed on from one end takes the place of the reason that says the other is misspelt.
  const isPassedOn = ({ reason, endpoints }: Summary['relations'][number]) =>
    reason === 'DependencyStalled' ? !endpoints.some(isMissing) : reason === 'UnitFailed' || reason === 'Paused';
  // One whose trouble is in another model has no application here to tell of it.
  const isEcho = (relation: Summary['relations'][number]) =>
    (healthOf(relation) === 'working' || isPassedOn(relation)) &&
    unready.some(({ name }) => hasEnd(relation.endpoints, contents.name, name));
  const suspects = [
    ...(hasOwnFault ? [['model', model] as const] : []),
    ...unready.map((app) => ['application', app] as const),
    ...relations.filter((relation) => !isEcho(relation)).map((relation) => ['relation', relation] as const),
  ];
  return suspects.flatMap(([kind, { name, ready, stalled = false, reason, message = '', since }]) => {
    if (ready || !reason) return [];
    const health = healthOf({ ready: false, stalled, reason });
    return [{ model: contents.name, kind, name, health, reason, message, since }];
  });
}

function cardOf({ name, applications, units, relations, outage }: ModelContents, problems: Problem[]): ModelCard {
  const unwell = new Map(problems.filter(({ kind }) => kind === 'application').map((one) => [one.name, one.health]));
  const names = applications.map(({ metadata }) => metadata.name).sort(byText);
  return {
    name,
    health: outage ? 'unknown' : worstHealth(problems.map(({ health }) => health)),
    applications: names.map((name) => ({ name, health: outage ? 'unknown' : (unwell.get(name) ?? 'ready') })),
    units: units.length,
    relations: relations.length,
    outage: outage?.message,
  };
}

export function overviewOf(models: ModelContents[]): Overview {
  const found = models.map((contents) => ({ contents, problems: problemsOf(contents) }));
  return {
    models: found
      .map(({ contents, problems }) => cardOf(contents, problems))
      .sort((a, b) => worstFirst(a.health, b.health) || byText(a.name, b.name)),
    problems: found
      .flatMap(({ problems }) => problems)
      .sort((a, b) => worstFirst(a.health, b.health) || byText(b.since ?? '', a.since ?? '')),
  };
}
