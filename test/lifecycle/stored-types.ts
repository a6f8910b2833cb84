// The shape of what is stored, read from the source with each named type written out in place. Renaming or moving a
// type, or editing a comment, leaves it the same. Adding, removing or retyping a field does not.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const declaration =
  /^(?:export )?(?:(?:interface|type) (\w+)|const (\w+)(?= = \[.*\] as const;))([\s\S]*?[;}])$(?!\n[ )}])/gm;
const comment = /\/\*[\s\S]*?\*\/|\/\/.*/g;
/** A word that is neither in quotes nor the name of a field. */
const reference = /'[^']*'|\b\w+\b(?!\??:)/g;

export const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(join(folder, file), 'utf8'));

/** One field on a line, indented by its depth. */
function layOut(text: string): string {
  const lines = text
    .replace(/\s+/g, ' ')
    .replace(/;? ?\}/g, ';}')
    .replace(/([{;]) ?/g, '$1\n')
    .split('\n');
  let depth = 0;
  const indented = lines.map((line) => {
    if (line.startsWith('}')) depth--;
    return '  '.repeat(line.endsWith('{') ? depth++ : depth) + line;
  });
  return `${indented.join('\n')}\n`;
}

export function shapeOf(root: string, sources: string[]): string {
  const found = sources.flatMap((source) => [...source.replace(comment, '').matchAll(declaration)]);
  const declared = Map.groupBy(found, ([, type, list]) => type ?? list);
  const expand = (name: string, within: string[]): string => {
    const [match, namesake] = declared.get(name) ?? [];
    if (!match) return name;
    if (namesake) throw new Error(`a stored type shares the name ${name} with another type`);
    if (within.includes(name)) return 'itself';
    const body = match[3].replace(/^ =\s*(\| )?|;$/g, '').replace(/^ extends (.*) \{/, '$1 & {');
    return body.trim().replace(reference, (word) => expand(word, [...within, name]));
  };
  return layOut(expand(root, []));
}
