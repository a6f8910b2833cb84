/** Data as JSON or YAML, for programs and for Git. */
import { Document, visit } from 'yaml';

export type Format = 'json' | 'yaml';

// Both writers leave these raw, and a terminal would obey them.
const unescaped = /[\u007f-\u009f\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

const escaped = (text: string): string =>
  text.replace(unescaped, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);

export function toYaml(value: unknown): string {
  // kubectl reads YAML 1.1, where a bare `on` or `no` is a boolean.
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string' && scalar.value.search(unescaped) >= 0) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  return escaped(document.toString({ lineWidth: 0 }));
}

export function printData(value: unknown, format: Format): void {
  process.stdout.write(format === 'json' ? `${escaped(JSON.stringify(value, null, 2))}\n` : toYaml(value));
}

export function printManifests(items: object[], format: Format = 'yaml'): void {
  if (format === 'yaml') process.stdout.write(items.map(toYaml).join('---\n'));
  else printData(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items }, format);
}
