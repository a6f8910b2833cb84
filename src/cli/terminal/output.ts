/** Data as JSON or YAML, for programs and for Git. */
import { escapeControls, withDigits } from '../../api/json.ts';
import { toYaml } from '../../api/yaml.ts';

export type Format = 'json' | 'yaml';

const indentedJson = (value: unknown): string =>
  escapeControls(JSON.stringify(value, (_, part) => withDigits(part), 2));

export function printData(value: unknown, format: Format): void {
  process.stdout.write(format === 'json' ? `${indentedJson(value)}\n` : toYaml(value));
}

export function printManifests(items: object[], format: Format = 'yaml'): void {
  if (format === 'yaml') process.stdout.write(items.map((item) => toYaml(item)).join('---\n'));
  else printData(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items }, format);
}
