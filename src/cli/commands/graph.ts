import { parseEndpoint } from '../../api/endpoint.ts';
import { plural } from '../../api/text.ts';
import { type Options, openSession } from '../cluster/session.ts';
import { type Summary, summarise } from '../status/view.ts';
import { say } from '../terminal/terminal.ts';
import { contentsOf } from './status.ts';

/** Mermaid reads markup even inside quotes, so all but plain characters become entities. */
const label = (...lines: string[]): string =>
  `"${lines.map((line) => line.replace(/[^\w ,./:-]/gu, (mark) => `#${mark.codePointAt(0)};`)).join('<br>')}"`;

export function mermaid({ model, applications, relations }: Summary): string {
  const lines = ['flowchart LR'];
  // Numbered, since an application may have a name such as `end`, which is one of Mermaid's own words.
  const ids = new Map<string, string>();
  function node(key: string, shape: string): string {
    const id = ids.get(key) ?? `n${ids.size}`;
    if (!ids.has(key)) lines.push(`  ${id}${shape}`);
    ids.set(key, id);
    return id;
  }
  for (const { name, charm, scale, ready } of applications) {
    const about = [charm?.name, plural(scale, 'unit'), ready ? undefined : 'not ready'].filter(Boolean).join(', ');
    node(name, `[${label(name, about)}]`);
  }
  for (const { endpoints, external, ready } of relations) {
    const ends = endpoints.map((text) => parseEndpoint(text, model.name));
    const nodes = ends.map(({ model: home, application }) => {
      const name = home === model.name ? application : `${home}/${application}`;
      return node(name, `([${label(name)}])`);
    });
    if (external) nodes.push(node(`:${external}`, `([${label(external, 'external')}])`));
    const names = [...new Set(ends.flatMap(({ endpoint }) => endpoint ?? []))].join(' : ');
    lines.push(`  ${nodes[0]} ${ready ? '---' : '-.-'}${names && `|${label(names)}|`} ${nodes[1]}`);
  }
  return lines.join('\n');
}

export async function graph(options: Options): Promise<void> {
  say(mermaid(summarise(await contentsOf(await openSession(options)))));
}
