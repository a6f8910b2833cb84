import { type Command, isRoot } from '../process.ts';

/** Wraps a command so that it runs in a process's network namespace, as the caller and with the caller's environment. */
export function inNetworkOf(pid: string, command: Command, env: NodeJS.ProcessEnv): Command {
  const enter: Command = ['nsenter', '--target', pid, '--net', '--'];
  if (isRoot()) return [...enter, ...command];
  const asCaller = ['setpriv', `--reuid=${process.getuid?.()}`, `--regid=${process.getgid?.()}`, '--init-groups'];
  // Values stay off the command line, where anyone could read them; sudo resets these two whatever it is told.
  return ['sudo', '--preserve-env', ...enter, ...asCaller, 'env', `PATH=${env.PATH}`, `HOME=${env.HOME}`, ...command];
}
