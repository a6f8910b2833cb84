/** The lines of a charm container's log. */
export const levels = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];

export interface HookLine {
  level: string;
  job: string;
  source: string;
  text: string;
}

export function parseHookLine(line: string): HookLine | undefined {
  const [, level, job = '', source = '', text = ''] =
    /^\S+ ([A-Z]+) (\S+) (agent|juju-log|stdout|stderr): (.*)$/s.exec(line) ?? [];
  return level === undefined ? undefined : { level, job, source, text };
}

/** The end of what a hook printed the last time that it failed. */
export function lastFailureOutput(log: string, hook: string, most = 15): string[] {
  const lines = log.split('\n').flatMap((line) => parseHookLine(line) ?? []);
  const own = lines.filter(({ job }) => job === hook);
  const end = own.findLastIndex(({ source, text }) => source === 'agent' && /^ended outcome=(?!succeeded)/.test(text));
  const before = own.slice(0, Math.max(end, 0));
  const start = before.findLastIndex(({ source, text }) => source === 'agent' && text === 'started');
  const output = before.slice(start + 1).filter(({ level }) => level !== 'DEBUG' && level !== 'TRACE');
  return output.slice(-most).map(({ text }) => text);
}
