/** Results in the format that `--format` asks for, and times as Juju writes them. */
import { escapeControls, toJson } from '../../api/json.ts';
import { toYaml } from '../../api/yaml.ts';
import { passOn } from '../terminal/terminal.ts';
import { writePrivately } from './private-file.ts';
import type { Options } from './session.ts';

/** `text` makes any format but JSON and YAML, with its last line break. */
export function print({ format, output }: Options, data: unknown, text?: () => string): void {
  const json = () => `${escapeControls(toJson(data))}\n`;
  const result = format === 'json' ? json() : format === 'yaml' || !text ? toYaml(data, { indentSeq: false }) : text();
  // Options, databags and an action's results hold passwords as often as secrets do.
  if (output) writePrivately(output, result);
  // A table has its colours, and its cells are safe already.
  else if (format === 'tabular') process.stdout.write(result);
  else passOn(result);
}

type Time = string | number;

/** `2026-12-30 04:47:04Z`. */
export const isoTime = (time: Time): string => `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')}Z`;

/** `30 Dec 2026 04:47:04Z`. */
export const jujuTime = (time: Time): string => `${new Date(time).toUTCString().slice(5, -4)}Z`;

/** `2026-12-30 04:47:04 +0000 UTC`. */
export const taskTime = (time: Time): string => isoTime(time).replace('Z', ' +0000 UTC');
