/** Opens a session from the global flags, with progress on stderr and Ctrl-C as its way to interrupt. */
import { messageOf } from '../../api/text.ts';
import { connectSession, type Destination, type FrontEnd, type Session } from '../cluster/session.ts';
import { Interrupted } from '../cluster/waiting.ts';
import type { Format } from './output.ts';
import { note } from './terminal.ts';

/** The flags that every command may have. */
export interface Options extends Destination {
  output?: Format;
}

/** While `work` runs, a first Ctrl-C aborts its signal instead of ending the process, so that it can finish a write. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = () => controller.abort(new Interrupted('interrupted'));
  process.once('SIGINT', abort).once('SIGTERM', abort);
  try {
    return await work(controller.signal);
  } finally {
    process.off('SIGINT', abort).off('SIGTERM', abort);
  }
}

/** A wait can raise the same warning on every poll, so each is printed once. */
function terminal(): FrontEnd {
  const warned = new Set<string>();
  return {
    interruptible,
    onProgress({ kind, message }) {
      if (kind !== 'warning') return note(message);
      if (!warned.has(message)) note(`warning: ${message}`);
      warned.add(message);
    },
  };
}

export const openSession = (options: Options): Promise<Session> => connectSession(options, terminal());

/** The model to use, for commands that also work with no kubeconfig. */
export async function namespaceOf(options: Options): Promise<string> {
  if (options.namespace) return options.namespace;
  if (options.context || options.kubeconfig) return (await openSession(options)).namespace;
  return (await openSession(options).catch(() => undefined))?.namespace ?? 'default';
}

/** For a dry run, which starts from the live object if there is a cluster, and from nothing if there is none. */
export async function sessionIfAny(options: Options): Promise<Session | undefined> {
  if (options.context || options.kubeconfig) return openSession(options);
  const session = await openSession(options).catch(() => undefined);
  const answers = await session?.kube.version().catch((error: unknown) => {
    note(`warning: going on without the cluster: ${messageOf(error)}`);
  });
  return answers ? session : undefined;
}
