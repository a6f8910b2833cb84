/** Juju's output formats. Maps keyed by a charm's own words are `Map`s, so that no key is special. */
import { escapeControls, withDigits } from '../../api/json.ts';

export type Format = 'smart' | 'json' | 'yaml';

/** With sorted keys, as Go prints a map. */
export function toJson(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(withDigits(value ?? null));
  if (Array.isArray(value)) return `[${value.map(toJson).join(',')}]`;
  const entries: [string, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const members = entries
    .filter(([, member]) => member !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, member]) => `${JSON.stringify(key)}:${toJson(member)}`);
  return `{${members.join(',')}}`;
}

export async function formatValue(value: unknown, format: Format): Promise<string> {
  if (format === 'json') return `${escapeControls(toJson(value))}\n`;
  if (value === undefined || value === null) return '';
  const plain = format === 'smart' ? plainText(value) : undefined;
  if (plain !== undefined) return plain && `${plain}\n`;
  // `ops` asks only for JSON, so most agents never pay for loading this.
  const { toYaml } = await import('../../api/yaml.ts');
  return toYaml(value, { sortMapEntries: true, indentSeq: false });
}

function plainText(value: unknown): string | undefined {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value !== 'object') return String(value);
  return Array.isArray(value) && value.every((item) => typeof item === 'string') ? value.join('\n') : undefined;
}
