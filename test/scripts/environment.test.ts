import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { environmentScript } from '../../scripts/cluster/environment.ts';

test.for(['sh', 'bash'])('%s reads any checkout path as text, and extends PATH once', (shell) => {
  const path = `/home/it's "a" $(echo x) [b]*/.cluster`;
  const script = environmentScript({ KUBECONFIG: `${path}/kubeconfig` }, `${path}/bin`);
  const printed = execFileSync(shell, ['-c', `${script}${script}printenv KUBECONFIG PATH`], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'], // With a socket for input, bash would read the user's .bashrc.
    env: { PATH: '/usr/bin:/bin' },
  });
  expect(printed).toBe(`${path}/kubeconfig\n${path}/bin:/usr/bin:/bin\n`);
});
