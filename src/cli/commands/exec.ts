import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { pods } from '../../kube/resources.ts';
import { findUnit, ifAllowed, jujuName, type Options, openSession } from '../cluster/session.ts';
import { harmless } from '../terminal/terminal.ts';

/** A pipe gets the bytes as they are. */
function guarded(stream: NodeJS.WriteStream): Writable {
  if (!stream.isTTY) return stream;
  const decoder = new StringDecoder();
  return new Writable({ write: (chunk, _, done) => stream.write(harmless(decoder.write(chunk)), done) });
}

export async function exec(
  options: Options & { relation?: string; remoteUnit?: string },
  name: string,
  command: string[],
): Promise<void> {
  const session = await openSession(options);
  const unit = await findUnit(session, name);
  const containers = await ifAllowed(
    session.kube.get(pods, unit.metadata).then((pod) => pod?.status?.containerStatuses ?? []),
  );
  if (containers && !containers.some(({ name, state }) => name === 'charm' && state?.running)) {
    throw new Error(`cannot run a command on ${jujuName(unit)}: its pod is not running; see \`hookline status\``);
  }
  const flags = [
    ...['--unit', jujuName(unit)],
    ...(options.relation ? ['--relation', options.relation] : []),
    ...(options.remoteUnit ? ['--remote-unit', options.remoteUnit] : []),
  ];
  const streams = { stdout: guarded(process.stdout), stderr: guarded(process.stderr) };
  const words = ['/usr/bin/juju-exec', ...flags, '--', ...command];
  process.exitCode = await session.kube.exec(unit.metadata, 'charm', words, streams);
}
