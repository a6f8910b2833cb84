/** The command's end of a connection to a unit's agent, which `protocol/attach.ts` describes. */
import { createInterface } from 'node:readline';
import { PassThrough, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { annotations, splitUnit } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import type { ExecStreams, Screen } from '../../kube/exec.ts';
import {
  type AttachOptions,
  attachFlag,
  type DebugEvent,
  type DebugOptions,
  type FromAgent,
  type Size,
  type ToAgent,
} from '../../protocol/attach.ts';
import { jujuName } from '../../views/names.ts';
import type { Session } from './session.ts';

const pingMs = 5_000;
/** Each side takes the other for gone after this long. */
const silenceMs = 30_000;

export interface AttachRequest {
  /** Further arguments for `juju-exec`. */
  words?: string[];
  debug?: DebugOptions;
  onDebug?(event: DebugEvent): void;
}

export interface Detached {
  code: number;
  /** Why the agent refused or ended the work, if it did. */
  complaint?: string;
}

/** A terminal that was never given a size says that it has none. */
const sizeOf = ({ rows, columns }: Screen): Size => [rows || 24, columns || 80];

/** Sends one chunk, and the next only after `taken`. */
function inputSender(stdin: Readable | undefined, send: (message: ToAgent) => void) {
  const onData = (chunk: Buffer | string) => {
    stdin?.pause();
    send({ input: Buffer.from(chunk).toString('base64') });
  };
  const onEnd = () => send({ inputEnded: true });
  if (!stdin || stdin.readableEnded) onEnd();
  stdin?.on('data', onData).on('end', onEnd).resume();
  return {
    taken: () => stdin?.resume(),
    [Symbol.dispose]: () => void stdin?.off('data', onData).off('end', onEnd).pause(),
  };
}

function olderAgent(unit: Unit): Error {
  const application = splitUnit(unit.metadata.name)?.application;
  const roll = `kubectl annotate -n ${unit.metadata.namespace} capp ${application} --overwrite ${annotations.roll}=$(date +%s)`;
  return new Error(`the agent of ${jujuName(unit)} is too old for this: replace its pods with \`${roll}\``);
}

/** Connects the streams to the unit's agent, until it ends the connection or `streams.signal` aborts. */
export async function attach(
  { kube }: Session,
  unit: Unit,
  { words = [], debug, onDebug }: AttachRequest,
  { stdin, stdout, stderr, tty, signal }: ExecStreams,
): Promise<Detached> {
  const [toAgent, fromAgent, errors] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const send = (message: ToAgent) => void toAgent.write(`${JSON.stringify(message)}\n`);
  const broken = new AbortController();
  const silent = new Error(`lost the connection to ${jujuName(unit)}, which goes on without you`);
  using silence = setTimeout(() => broken.abort(silent), silenceMs);
  using _pings = setInterval(() => send({}), pingMs);
  using input = inputSender(stdin, send);
  using cleanUp = new DisposableStack();
  const onError = (error: Error) => broken.abort(new Error(`cannot read stdin: ${error.message}`));
  const onResize = () => tty && send({ size: sizeOf(tty) });
  stdin?.on('error', onError);
  tty?.on('resize', onResize);
  cleanUp.defer(() => void stdin?.off('error', onError));
  cleanUp.defer(() => void tty?.off('resize', onResize));

  async function receive(): Promise<void> {
    for await (const line of createInterface({ input: fromAgent })) {
      silence.refresh();
      const message: FromAgent = JSON.parse(line);
      if (message.stdout) stdout.write(Buffer.from(message.stdout, 'base64'));
      if (message.stderr) stderr.write(Buffer.from(message.stderr, 'base64'));
      if (message.taken) input.taken();
      if (message.debug) onDebug?.(message.debug);
    }
  }
  const received = receive().catch(() => broken.abort(new Error(`cannot read what ${jujuName(unit)} has sent`)));
  const said = text(errors);

  const options: AttachOptions = { silenceMs, size: tty && sizeOf(tty), debug };
  const command = ['/usr/bin/juju-exec', `--${attachFlag}`, JSON.stringify(options), ...words];
  const hangUp = AbortSignal.any([broken.signal, ...(signal ? [signal] : [])]);
  const streams = { stdin: toAgent, stdout: fromAgent, stderr: errors, signal: hangUp };
  const code = await kube.exec(unit.metadata, 'charm', command, streams).finally(() => {
    fromAgent.end();
    errors.end();
    return received;
  });
  const complaint = (await said).replace(/^ERROR /, '').trim() || undefined;
  if (complaint?.includes(`not defined: --${attachFlag}`)) throw olderAgent(unit);
  return { code, complaint };
}
