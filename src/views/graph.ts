/** A model as a graph, with applications as nodes and relations as edges. */
import { parseEndpoint } from '../api/endpoint.ts';
import type { Summary } from './status.ts';

export type GraphNode =
  | { kind: 'application'; name: string; charm?: string; scale: number; ready: boolean }
  /** An application that only a Relation names: it does not exist, or it is another model's, named `MODEL/NAME`. */
  | { kind: 'referenced'; name: string }
  /** The external end of a Relation, which no charm runs. */
  | { kind: 'external'; name: string };

export interface GraphEdge {
  relation: string;
  /** Indexes into the graph's nodes. */
  ends: number[];
  /** The distinct endpoint names, where they are known. */
  endpoints: string[];
  ready: boolean;
}

export interface Graph {
  /** The model's applications, then the other nodes in the order in which edges first reach them. */
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export function graphOf({ model, applications, relations }: Summary): Graph {
  const nodes: GraphNode[] = [];
  const indexes = new Map<string, number>();
  function indexOf(node: GraphNode): number {
    // An external end may have the same name as an application.
    const key = node.kind === 'external' ? `:${node.name}` : node.name;
    const index = indexes.get(key) ?? nodes.push(node) - 1;
    indexes.set(key, index);
    return index;
  }

  for (const { name, charm, scale, ready } of applications) {
    indexOf({ kind: 'application', name, charm: charm?.name, scale, ready });
  }
  const edges = relations.map(({ name, endpoints, external, ready }): GraphEdge => {
    const parsed = endpoints.map((text) => parseEndpoint(text, model.name));
    const ends = parsed.map(({ model: home, application }) =>
      indexOf({ kind: 'referenced', name: home === model.name ? application : `${home}/${application}` }),
    );
    if (external) ends.push(indexOf({ kind: 'external', name: external }));
    return { relation: name, ends, endpoints: [...new Set(parsed.flatMap(({ endpoint }) => endpoint ?? []))], ready };
  });
  return { nodes, edges };
}
