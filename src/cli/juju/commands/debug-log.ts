import { escapeControls } from '../../../api/json.ts';
import { type LogLine, readLogs } from '../../operations/logs.ts';
import { say } from '../../terminal/terminal.ts';
import { UsageError } from '../flags.ts';
import { formatRecord, type LogFilter, type LogRecord, passes, recordOf } from '../log-records.ts';
import { levelNamed, parseLogging } from '../logging-config.ts';
import { textSetting } from '../model-settings.ts';
import { modelOf, type Options, openModel } from '../session.ts';

interface LogOptions extends Options, Omit<LogFilter, 'logging'> {
  lines?: number;
  limit?: number;
  replay?: boolean;
  tail?: boolean;
  date?: boolean;
  ms?: boolean;
}

/** `--limit` counts from the start with `--replay`, and otherwise from the end. Its 0 means all. */
export function backlogOf<T>(records: T[], { lines, limit, replay }: LogOptions): T[] {
  if (replay) return records.slice(0, limit || undefined);
  return records.slice(Math.max(0, records.length - (limit === 0 ? Infinity : (limit ?? lines ?? 10))));
}

export async function debugLog(options: LogOptions): Promise<void> {
  const level = options.level === undefined ? undefined : levelNamed(options.level);
  if (options.level !== undefined && !level)
    throw new UsageError('the level is one of TRACE, DEBUG, INFO, WARNING and ERROR');
  if (options.limit !== undefined && (options.tail || options.lines !== undefined)) {
    throw new UsageError('--limit cannot be used with --tail or --lines');
  }
  const session = await openModel(options);
  const model = await modelOf(session);
  const filter = { ...options, level, logging: parseLogging(textSetting(model, 'logging-config') ?? '') };
  const show = (record: LogRecord) =>
    say(
      options.format === 'json'
        ? escapeControls(JSON.stringify({ 'model-uuid': model.status?.uuid, ...record }))
        : formatRecord(record, options),
    );

  const past: LogLine[] = [];
  await readLogs(session, [], { container: 'charm' }, (line) => past.push(line));
  backlogOf(
    past.map(recordOf).filter((record) => passes(record, filter)),
    options,
  ).forEach(show);
  if (!(options.tail ?? (process.stdout.isTTY && options.limit === undefined))) return;

  const readTo = new Map(past.map(({ unit, at }) => [unit, at]));
  await readLogs(session, [], { container: 'charm', follow: true }, (line) => {
    const record = recordOf(line);
    if (line.at > (readTo.get(line.unit) ?? '') && passes(record, filter)) show(record);
  });
}
