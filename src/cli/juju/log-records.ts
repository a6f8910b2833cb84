/** The lines of a charm container's log, as the records of Juju's `debug-log`. No I/O. */
import { matchesGlob } from 'node:path/posix';
import { unitTag } from '../../protocol/layout.ts';
import { type HookLine, levels, parseHookLine } from '../../views/hook-log.ts';
import type { LogLine } from '../operations/logs.ts';
import { levelOf } from './logging-config.ts';

export interface LogRecord {
  timestamp: string;
  entity: string;
  level: string;
  module: string;
  message: string;
}

export interface LogFilter {
  /** The model's `logging-config`. */
  logging: Map<string, string>;
  level?: string;
  include?: string[];
  exclude?: string[];
  includeModule?: string[];
  excludeModule?: string[];
}

const agentModule = 'juju.worker.uniter.operation';

/** Suites look for Juju's words for the end of a hook. */
function agentRecord({ level, job, text }: HookLine): Pick<LogRecord, 'level' | 'message'> {
  const isHook = !/^(-|juju-exec|action\/.*)$/.test(job);
  const [, outcome, exit] = /^ended outcome=(\w+) exit=(\S+)/.exec(text) ?? [];
  if (isHook && outcome === 'succeeded')
    return { level, message: `ran "${job}" hook (via hook dispatching script: dispatch)` };
  if (isHook && outcome === 'failed' && exit !== '-') {
    return { level, message: `hook "${job}" (via hook dispatching script: dispatch) failed: exit status ${exit}` };
  }
  return { level: text === 'started' ? 'DEBUG' : level, message: job === '-' ? text : `${job}: ${text}` };
}

export function recordOf({ unit, at, text }: LogLine): LogRecord {
  const line = parseHookLine(text);
  const from = { timestamp: at, entity: unitTag(unit) };
  if (!line) return { ...from, level: 'WARNING', module: `unit.${unit}`, message: text };
  if (line.source === 'agent') return { ...from, module: agentModule, ...agentRecord(line) };
  const module = `unit.${unit}.${line.source === 'juju-log' ? line.source : line.job.replace('action/', '')}`;
  return { ...from, level: line.level, module, message: line.text };
}

/** A name is a unit's, an application's, a tag, or a glob for tags. */
function isEntity(entity: string, name: string): boolean {
  return (
    matchesGlob(entity, name) || matchesGlob(entity, unitTag(name)) || entity.replace(/-\d+$/, '') === `unit-${name}`
  );
}

export function passes({ entity, level, module }: LogRecord, filter: LogFilter): boolean {
  const reaches = (least = 'TRACE') => levels.indexOf(level) >= levels.indexOf(least);
  const isFrom = (name: string) => isEntity(entity, name);
  const isUnder = (name: string) => `${module}.`.startsWith(`${name}.`);
  return (
    reaches(filter.level) &&
    reaches(levelOf(filter.logging, module)) &&
    (filter.include?.some(isFrom) ?? true) &&
    !filter.exclude?.some(isFrom) &&
    (filter.includeModule?.some(isUnder) ?? true) &&
    !filter.excludeModule?.some(isUnder)
  );
}

export function formatRecord(record: LogRecord, { date, ms }: { date?: boolean; ms?: boolean }): string {
  const time = record.timestamp.slice(date ? 0 : 11, ms ? 23 : 19).replace('T', ' ');
  return `${record.entity}: ${time} ${record.level} ${record.module} ${record.message}`;
}
