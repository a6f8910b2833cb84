/** What the page may ask of `hookline dashboard`, as `GET /api/NAME?QUERY`, and what it is told. */
import type { Graph } from '../views/graph.ts';
import type { Layout } from '../views/graph-layout.ts';
import type { HistoryEntry } from '../views/history.ts';
import type { RunOutput } from '../views/hook-log.ts';
import type { Overview, Problem } from '../views/overview.ts';
import type { Summary } from '../views/status.ts';
import type { Lane } from '../views/timeline.ts';
import type { Finding } from '../views/why.ts';

export interface Connection {
  /** The kubeconfig's. */
  context: string;
  /** False for a viewer who may look only into some namespaces. */
  seesAll: boolean;
  /** Set while the cluster does not answer, so that all else is as it was last heard. */
  lost?: { since: string; message: string };
}

/** Names one run of a hook. */
export type RunName = { unit: string; hook: string; at: string };

export interface VolumeRow {
  store: string;
  unit: string;
  claim: string;
  /** The claim's phase, or `Detached` once its unit has been scaled away. */
  state: string;
  size?: string;
  class?: string;
  volume?: string;
}

export interface Explanation {
  why: Finding;
  /** The run that keeps each failing unit in error. */
  failures: RunName[];
}

export interface ApplicationDetails {
  /** With the charm's defaults, if the charm is known. Never a Secret's value. */
  config: { name: string; value?: string; source: string }[];
  /** Absent if the viewer may not list claims. */
  volumes?: VolumeRow[];
}

export interface Questions {
  overview(query: Record<string, never>): Overview & { connection: Connection };
  model(query: { model: string }): { summary: Summary; graph: Graph; layout: Layout };
  timeline(query: { model: string }): Lane[];
  why(query: { model: string; kind: Problem['kind']; name: string }): Explanation;
  application(query: { model: string; name: string }): ApplicationDetails;
  output(query: { model: string } & RunName): RunOutput & { run: HistoryEntry };
}

export type Question = keyof Questions;
export type Query<Name extends Question> = Parameters<Questions[Name]>[0];
export type Answer<Name extends Question> = ReturnType<Questions[Name]>;
