import { type Readable, Writable } from 'node:stream';
import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import { messageOf } from '../api/text.ts';
import type { Ref } from './paths.ts';

export interface ExecStreams {
  stdin?: Readable;
  stdout: Writable;
  stderr: Writable;
}

/** Runs a command in a container and gives its exit code. The caller's streams are left open. */
export async function execInPod(
  config: KubeConfig,
  pod: Ref,
  container: string,
  command: string[],
  { stdin, stdout, stderr }: ExecStreams,
): Promise<number> {
  const { Exec } = await import('@kubernetes/client-node/dist/exec.js');
  const failure = (why: string): Error => new Error(`cannot run a command in pod ${pod.name}: ${why}`);
  const ended = Promise.withResolvers<V1Status | undefined>();
  const socket = await new Exec(config)
    .exec(
      encodeURIComponent(pod.namespace ?? ''),
      encodeURIComponent(pod.name),
      container,
      command,
      forwardTo(stdout),
      forwardTo(stderr),
      stdin ?? null,
      false,
      ended.resolve,
    )
    .catch((error: { message?: string }) => {
      // A refused WebSocket is reported as an event, not as an Error.
      throw failure(error.message ?? messageOf(error));
    });
  socket.once('close', () => ended.resolve(undefined));
  const status = await ended.promise;
  stdin?.pause();
  if (!status) throw failure('the connection closed before the command ended');
  if (status.status === 'Success') return 0;
  const exitCode = status.details?.causes?.find((cause) => cause.reason === 'ExitCode')?.message;
  if (exitCode === undefined) throw failure(status.message ?? 'the server gave no reason');
  return Number(exitCode);
}

/** The library ends the streams that it is given. */
function forwardTo(target: Writable): Writable {
  return new Writable({
    write(chunk, _encoding, done) {
      target.write(chunk);
      done();
    },
  });
}
