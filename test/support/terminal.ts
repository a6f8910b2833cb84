// The built command on a real terminal, which `script` makes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { until } from './cluster.ts';

export function onTerminal(line: string) {
  const child = spawn('script', ['-qec', `echo "pid $$"; exec ${line}`, '/dev/null']);
  onTestFinished(() => void child.kill('SIGKILL'));
  let unread = '';
  let pid = 0;
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    unread += text;
    pid ||= Number(/^pid (\d+)\r/.exec(unread)?.[1] ?? 0);
  });
  return {
    exited: once(child, 'close').then(([code]) => code),
    type: (keys: string) => void child.stdin.write(keys),
    signal: (name: NodeJS.Signals) => void (pid && process.kill(pid, name)),
    /** Waits for this, after all that was waited for before. */
    async shows(pattern: RegExp): Promise<void> {
      await until(() => expect(unread).toMatch(pattern));
      const { index = 0, 0: found = '' } = pattern.exec(unread) ?? {};
      unread = unread.slice(index + found.length);
    },
  };
}
