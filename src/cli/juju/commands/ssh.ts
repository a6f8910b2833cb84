import type { ExecStreams } from '../../../kube/exec.ts';
import { isInteractive, withTerminal } from '../../terminal/interactive.ts';
import { shellIn } from '../container.ts';
import { type Options, openModel } from '../session.ts';

interface SshOptions extends Options {
  container: string;
  pty?: boolean;
}

/** As with OpenSSH, the words are joined, and a shell in the container reads them. */
export async function ssh(options: SshOptions, target: string, given: string[]): Promise<void> {
  const words = given[0] === '--' ? given.slice(1) : given;
  if (words[0]?.startsWith('-')) {
    throw new Error(
      `${words[0]} is not supported: OpenSSH is not used on Kubernetes, and Juju's own flags go before the unit`,
    );
  }
  const shell = await shellIn(await openModel(options), target, options.container);
  const run = (streams: ExecStreams) => shell(words.length > 0 ? words.join(' ') : 'exec sh', [], streams);
  const { stdin, stdout, stderr } = process;
  process.exitCode = await ((options.pty ?? isInteractive()) ? withTerminal(run) : run({ stdin, stdout, stderr }));
}
