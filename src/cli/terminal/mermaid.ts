/** A model's graph as a Mermaid flowchart. */
import { plural } from '../../api/text.ts';
import type { Graph, GraphNode } from '../../views/graph.ts';

/** Mermaid reads markup even inside quotes, so all but plain characters become entities. */
const label = (...lines: string[]): string =>
  `"${lines.map((line) => line.replace(/[^\w ,./:-]/gu, (mark) => `#${mark.codePointAt(0)};`)).join('<br>')}"`;

function shape(node: GraphNode): string {
  if (node.kind === 'referenced') return `([${label(node.name)}])`;
  if (node.kind === 'external') return `([${label(node.name, 'external')}])`;
  const about = [node.charm, plural(node.scale, 'unit'), node.ready ? undefined : 'not ready'];
  return `[${label(node.name, about.filter(Boolean).join(', '))}]`;
}

export function mermaid({ nodes, edges }: Graph): string {
  // Ids are numbers, since an application may have a name such as `end`, which is a Mermaid keyword.
  const declarations = nodes.map((node, index) => `  n${index}${shape(node)}`);
  // Applications are declared first, and any other node just before its first edge.
  const lines = ['flowchart LR', ...declarations.filter((_, index) => nodes[index]?.kind === 'application')];
  let declared = lines.length - 1;
  for (const { ends, endpoints, ready } of edges) {
    const needed = Math.max(declared, ...ends.map((index) => index + 1));
    lines.push(...declarations.slice(declared, needed));
    declared = needed;
    const names = endpoints.join(' : ');
    lines.push(`  n${ends[0]} ${ready ? '---' : '-.-'}${names && `|${label(names)}|`} n${ends[1]}`);
  }
  return lines.join('\n');
}
