/**
 * Runs a command in a container. The official client opens the WebSocket, but its streams have no backpressure and
 * would hold a whole file in memory, so the channels are handled here.
 */
import type { Readable, Writable } from 'node:stream';
import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import { messageOf } from '../api/text.ts';
import { ApiError } from './errors.ts';
import { objectPath, type Ref } from './paths.ts';
import { pods } from './resources.ts';

/** A terminal's size, as `process.stdout` has it. */
export interface Screen {
  columns: number;
  rows: number;
  on(event: 'resize', listener: () => void): unknown;
  off(event: 'resize', listener: () => void): unknown;
}

export interface ExecStreams {
  stdin?: Readable;
  stdout: Writable;
  stderr: Writable;
  /** Gives the command a terminal of this size. All of its output then comes on stdout. */
  tty?: Screen;
  /** Hangs up. Kubernetes then closes the command's stdin, but does not kill it. */
  signal?: AbortSignal;
}

/** The part of a `ws` socket that is used here. */
interface Socket {
  protocol: string;
  send(data: Buffer, done?: () => void): void;
  ping(): void;
  pause(): void;
  resume(): void;
  terminate(): void;
  once(event: 'close', listener: () => void): void;
}

/** The first byte of each message. */
const channels = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 } as const;

/** The only version of the protocol that can tell a command that its stdin has ended. */
const closingProtocol = 'v5.channel.k8s.io';

/** Keeps a load balancer from dropping a session in which nobody types. */
const pingMs = 20_000;

const message = (channel: number, data: Buffer | string): Buffer =>
  Buffer.concat([Buffer.of(channel), Buffer.from(data)]);

/** Sends a chunk at a time. Gives a function that stops. */
function sendInput(socket: Socket, stdin: Readable, fail: (why: string) => void): () => void {
  let isStopped = false;
  const onData = (chunk: Buffer | string) => {
    stdin.pause();
    socket.send(message(channels.stdin, chunk), () => isStopped || stdin.resume());
  };
  const onEnd = () => {
    if (socket.protocol === closingProtocol) socket.send(Buffer.of(channels.close, channels.stdin));
    else fail(`the API server does not speak ${closingProtocol}, so it cannot pass on the end of stdin`);
  };
  const onError = (error: Error) => fail(`cannot read its input: ${error.message}`);
  stdin.on('data', onData).on('end', onEnd).on('error', onError).resume();
  if (stdin.readableEnded) onEnd();
  return () => {
    isStopped = true;
    stdin.off('data', onData).off('end', onEnd).off('error', onError).pause();
  };
}

/** Sends the terminal's size, now and at each change. Gives a function that stops. */
function sendSize(socket: Socket, screen: Screen): () => void {
  const send = () =>
    socket.send(message(channels.resize, JSON.stringify({ Width: screen.columns, Height: screen.rows })));
  send();
  screen.on('resize', send);
  return () => screen.off('resize', send);
}

function pathFor(pod: Ref, container: string, command: string[], { stdin, tty }: ExecStreams): string {
  const query = new URLSearchParams({
    container,
    stdin: `${!!stdin}`,
    stdout: 'true',
    stderr: `${!tty}`,
    tty: `${!!tty}`,
  });
  for (const word of command) query.append('command', word);
  return `${objectPath(pods, pod)}/exec?${query}`;
}

/** Runs a command in a container and gives its exit code. The caller's streams are left open. */
export async function execInPod(
  config: KubeConfig,
  pod: Ref,
  container: string,
  command: string[],
  streams: ExecStreams,
): Promise<number> {
  const { WebSocketHandler } = await import('@kubernetes/client-node/dist/web-socket-handler.js');
  const { stdin, stdout, stderr, tty, signal } = streams;
  const ended = Promise.withResolvers<V1Status>();
  const fail = (why: string) => ended.resolve({ message: why });
  const failure = (why: string): Error => new Error(`cannot run a command in pod ${pod.name}: ${why}`);

  let socket: Socket | undefined;
  let unwritten = 0;
  function receive(channel: number, data: Buffer): boolean {
    if (data.length === 0) return true;
    if (channel === channels.status) ended.resolve(JSON.parse(data.toString()));
    if (channel !== channels.stdout && channel !== channels.stderr) return true;
    unwritten++;
    const hasRoom = (channel === channels.stdout ? stdout : stderr).write(data, (error) => {
      if (error) fail(`cannot write its output: ${error.message}`);
      if (--unwritten === 0) socket?.resume();
    });
    if (!hasRoom) socket?.pause();
    return true;
  }

  signal?.throwIfAborted();
  const open: Socket = await new WebSocketHandler(config)
    .connect(pathFor(pod, container, command, streams), null, receive)
    .catch((error: { message?: string }) => {
      // A refused WebSocket is reported as an event, not as an Error.
      const why = error.message ?? messageOf(error);
      if (!why.endsWith(': 403')) throw failure(why);
      // The answer's body is not to be had, so this gives the usual cause in the server's words.
      const lacking = `it is forbidden, by an admission policy or because you cannot create resource "pods/exec" in API group "" in the namespace "${pod.namespace}"`;
      throw new ApiError(403, 'Forbidden', failure(lacking).message);
    });
  socket = open;
  open.once('close', () => fail('the connection closed before the command ended'));
  const hangUp = () => fail('hung up');
  signal?.addEventListener('abort', hangUp);
  if (signal?.aborted) hangUp();
  const pings = setInterval(() => open.ping(), pingMs);
  const stops = [tty && sendSize(open, tty), stdin && sendInput(open, stdin, fail)];

  const status = await ended.promise;
  for (const stop of stops) stop?.();
  clearInterval(pings);
  signal?.removeEventListener('abort', hangUp);
  open.terminate();

  signal?.throwIfAborted();
  if (status.status === 'Success') return 0;
  const exitCode = status.details?.causes?.find((cause) => cause.reason === 'ExitCode')?.message;
  if (exitCode === undefined) throw failure(status.message ?? 'the server gave no reason');
  return Number(exitCode);
}
