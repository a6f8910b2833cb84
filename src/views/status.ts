/** A model's state as plain data, in the terms of `juju status`. `hookline status -o json` prints a `Summary`. */
import type { Application } from '../api/application.ts';
import type { Model } from '../api/model.ts';
import type { Relation } from '../api/relation.ts';
import type { Unit } from '../api/unit.ts';
import { byName, jujuName } from './names.ts';
import { lastStanding, type Standing, withAge } from './standing.ts';

export interface ModelContents {
  name: string;
  /** Absent when it does not exist, or the reader may not see it. */
  model: Model | undefined;
  applications: Application[];
  units: Unit[];
  relations: Relation[];
  /** Set while no operator is active, which makes every status out of date. */
  outage?: Standing;
}

const readiness = ({ kind, reason, message, since }: Standing) => ({
  ready: kind === 'ready',
  stalled: kind === 'stalled',
  reason,
  message,
  since,
});

type Readiness = ReturnType<typeof readiness>;

/** Replaces a state such as `active` during an outage, when it may no longer be true. */
const unknown = { state: 'unknown', message: '' };

/** During an outage each object gets a short message. The model's has the full one. */
function readinessOf(object: Application | Unit | Relation, outage: Standing | undefined): Readiness {
  const last = lastStanding(object);
  return readiness(outage ? { ...outage, message: `no operator is active; last heard: ${last.message}` } : last);
}

const applicationSummary = (app: Application, outage?: Standing) => ({
  name: app.metadata.name,
  ...readinessOf(app, outage),
  workload: outage ? unknown : app.status?.workload,
  version: app.status?.version,
  scale: app.spec.scale,
  readyUnits: app.status?.readyUnits ?? 0,
  charm: app.status?.charm,
  leader: app.status?.leader,
  address: app.status?.address,
  expose: app.status?.expose,
  volumes: app.status?.volumes,
  drift: app.status?.drift,
});

const unitSummary = (unit: Unit, outage?: Standing) => ({
  name: jujuName(unit),
  ...readinessOf(unit, outage),
  leader: unit.status?.leader ?? false,
  workload: outage ? unknown : unit.status?.workload,
  agent: outage ? unknown : unit.status?.agent,
  address: unit.status?.address,
  ports: unit.status?.ports ?? [],
  edits: unit.status?.edits,
});

function relationSummary(relation: Relation, outage?: Standing) {
  const { endpoints, external } = relation.spec;
  const ends = relation.status?.endpoints ?? endpoints;
  return {
    name: relation.metadata.name,
    ...readinessOf(relation, outage),
    id: relation.status?.id,
    endpoints: ends.slice(0, endpoints.length),
    external: external?.name,
    interface: relation.status?.interface,
    drift: relation.status?.drift,
  };
}

export interface Summary {
  model: { name: string; drift?: string[] } & Partial<Readiness>;
  applications: ReturnType<typeof applicationSummary>[];
  units: ReturnType<typeof unitSummary>[];
  relations: ReturnType<typeof relationSummary>[];
}

export function summarise({ name, model, applications, units, relations, outage }: ModelContents): Summary {
  const own = outage ?? (model && lastStanding(model));
  return {
    model: { name, ...(own && readiness(own)), drift: model?.status?.drift },
    applications: applications.toSorted(byName).map((app) => applicationSummary(app, outage)),
    units: units.toSorted(byName).map((unit) => unitSummary(unit, outage)),
    relations: relations.toSorted(byName).map((relation) => relationSummary(relation, outage)),
  };
}

/** One line on an object: why it is not Ready and for how long, with any of `words` that this does not repeat. */
export function explanation({ ready, message, since }: Readiness, words: (string | undefined)[], now: number): string {
  if (ready) return words.find(Boolean) ?? '';
  const unsaid = words.filter((text) => text && !message.includes(text));
  return withAge({ message: [message, ...unsaid].join('; '), since }, now);
}
