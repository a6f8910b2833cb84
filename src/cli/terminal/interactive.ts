/** Lends the user's terminal to a command in a pod. As with `kubectl exec -it`, its output is not filtered. */
import type { ExecStreams } from '../../kube/exec.ts';

export const isInteractive = (): boolean => process.stdin.isTTY === true && process.stdout.isTTY === true;

/** While `work` runs, every key goes to the pod, Ctrl-C too. Node resets the terminal if the process exits meanwhile. */
export async function withTerminal<T>(work: (streams: ExecStreams) => Promise<T>): Promise<T> {
  if (!isInteractive()) throw new Error('this needs a terminal, and stdin or stdout is not one');
  const { stdin, stdout, stderr } = process;
  stdin.setRawMode(true);
  try {
    return await work({ stdin, stdout, stderr, tty: stdout });
  } finally {
    stdin.setRawMode(false);
  }
}
