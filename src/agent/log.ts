/**
 * The container's log. Every line is `TIME LEVEL JOB SOURCE: TEXT`. JOB is a hook's name, `action/NAME`, `juju-exec`
 * or `-`. A charm writes only TEXT, one line at a time, so it cannot pass its words off as the agent's.
 */
import { StringDecoder } from 'node:string_decoder';
import { unprintable } from '../api/text.ts';
import { limits } from '../protocol/limits.ts';
import type { Result } from '../protocol/requests.ts';
import { truncate } from './text.ts';

export type Level = 'TRACE' | 'DEBUG' | 'INFO' | 'WARNING' | 'ERROR' | 'CRITICAL';
export type Stream = 'stdout' | 'stderr';
type Source = 'agent' | 'juju-log' | Stream;

const maxLineBytes = 16 * 1024;

/**
 * How often the limit on a hook's output starts afresh, so that a daemon which it left running is not silenced for
 * good.
 */
const allowanceRenewalMs = 3_600_000;

/** Writes each unprintable character but tab as its escape, so that the log loses nothing of what a hook printed. */
function escaped(text: string): string {
  return text.replace(unprintable, (character) => {
    if (character === '\t') return character;
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, '0')}` : `\\x${code.padStart(2, '0')}`;
  });
}

export class Log {
  readonly #write: (text: string) => void;
  readonly #job: string;
  #allowance: number = limits.hookOutput;
  #renewedAt = performance.now();

  constructor(write: (text: string) => void, job = '-') {
    this.#write = write;
    this.#job = escaped(job).replaceAll(' ', '_');
  }

  forJob(name: string): Log {
    return new Log(this.#write, name);
  }

  agent(level: Level, text: string): void {
    this.#write(this.#line(level, 'agent', text));
  }

  started(): void {
    this.agent('INFO', 'started');
  }

  ended({ outcome, exitCode, durationMs, cause }: Result): void {
    const summary = `ended outcome=${outcome} exit=${exitCode ?? '-'} duration=${durationMs}ms`;
    const level = ({ succeeded: 'INFO', interrupted: 'WARNING', failed: 'ERROR' } as const)[outcome];
    this.agent(level, cause ? `${summary} cause=${cause}` : summary);
  }

  charm(level: Level, source: Exclude<Source, 'agent'>, text: string): void {
    if (performance.now() - this.#renewedAt > allowanceRenewalMs) {
      this.#allowance = limits.hookOutput;
      this.#renewedAt = performance.now();
    }
    if (this.#allowance <= 0) return;
    let lines = '';
    for (const each of text.replace(/\r?\n$/, '').split(/\r?\n/)) {
      const line = this.#line(level, source, each);
      lines += line;
      this.#allowance -= Buffer.byteLength(line);
      if (this.#allowance <= 0) break;
    }
    this.#write(lines);
    if (this.#allowance <= 0) this.agent('WARNING', `output passed ${limits.hookOutput} bytes; dropping the rest`);
  }

  #line(level: Level, source: Source, text: string): string {
    return `${new Date().toISOString()} ${level} ${this.#job} ${source}: ${escaped(truncate(text, maxLineBytes))}\n`;
  }
}

/** Logs a process's stream by whole lines, at Juju's level for it. */
export class LineLogger {
  readonly #log: (text: string) => void;
  readonly #decoder = new StringDecoder('utf8');
  #partial = '';

  constructor(log: Log, stream: Stream) {
    this.#log = (text) => log.charm(stream === 'stdout' ? 'DEBUG' : 'WARNING', stream, text);
  }

  write(chunk: Buffer): void {
    const text = this.#partial + this.#decoder.write(chunk);
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) this.#log(text.slice(0, end));
    this.#partial = text.slice(end, end + maxLineBytes + 1);
  }

  flush(): void {
    if (this.#partial) this.#log(this.#partial);
    this.#partial = '';
  }
}
