import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import type { ExecStreams } from '../../kube/exec.ts';
import { execInUnit } from '../operations/exec.ts';
import { withTerminal } from '../terminal/interactive.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { harmless } from '../terminal/terminal.ts';

/** Replaces control characters for a terminal. A pipe gets the bytes as they are. */
function guarded(stream: NodeJS.WriteStream): Writable {
  if (!stream.isTTY) return stream;
  const decoder = new StringDecoder();
  return new Writable({ write: (chunk, _, done) => stream.write(harmless(decoder.write(chunk)), done) });
}

export async function exec(
  options: Options & { relation?: string; remoteUnit?: string; stdin?: boolean; tty?: boolean },
  name: string,
  command: string[],
): Promise<void> {
  const session = await openSession(options);
  const { relation, remoteUnit } = options;
  const run = (streams: ExecStreams) => execInUnit(session, name, { command, relation, remoteUnit }, streams);
  const stdin = options.stdin ? process.stdin : undefined;
  process.exitCode = options.tty
    ? await withTerminal(run)
    : await run({ stdin, stdout: guarded(process.stdout), stderr: guarded(process.stderr) });
}
