import { limits } from '../protocol/limits.ts';
import type { Stream } from './log.ts';

const cutNotice = `\n[cut: an action keeps at most ${limits.actionOutput} bytes of output]\n`;

/** An action's stdout and stderr. They go to its results and not to the log, since they often hold passwords. */
export class ActionOutput {
  readonly #chunks: Record<Stream, Buffer[]> = { stdout: [], stderr: [] };
  readonly #bytes: Record<Stream, number> = { stdout: 0, stderr: 0 };

  add(stream: Stream, chunk: Buffer): void {
    if (this.#bytes[stream] <= limits.actionOutput) this.#chunks[stream].push(chunk);
    this.#bytes[stream] += chunk.length;
  }

  /** The entries that Juju adds to an action's results. */
  entries(): [string, string][] {
    return (['stdout', 'stderr'] as const)
      .filter((stream) => this.#bytes[stream] > 0)
      .flatMap((stream) => encode(stream, Buffer.concat(this.#chunks[stream])));
  }
}

function encode(stream: Stream, output: Buffer): [string, string][] {
  // Escapes and base64 make output larger, and the limit is on what is stored.
  for (let keep: number = limits.actionOutput; ; keep = Math.floor(keep * 0.75)) {
    const kept = output.subarray(0, keep);
    const cut = kept.length < output.length;
    const text = asUtf8(kept, cut);
    const value = text === undefined ? kept.toString('base64') : text + (cut ? cutNotice : '');
    if (Buffer.byteLength(JSON.stringify(value)) > limits.actionOutput * 1.25) continue;
    const entries: [string, string][] = [[stream, value]];
    return text === undefined ? [...entries, [`${stream}-encoding`, 'base64']] : entries;
  }
}

function asUtf8(bytes: Buffer, mayEndMidCharacter: boolean): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: mayEndMidCharacter });
  } catch {
    return undefined;
  }
}
