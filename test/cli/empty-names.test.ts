import { expect, onTestFinished, test, vi } from 'vitest';
import { hookline } from './hookline.ts';

test.each([
  [['-n', '', 'remove-secret', 'login']],
  [['remove', 'db', '--destroy-storage', '--namespace=']],
  [['--context', '', 'destroy-model', 'shop']],
  [['--kubeconfig', '', 'destroy-model', 'shop']],
  [['destroy-model', '', '--destroy-storage']],
])('hookline %j is refused', async (args) => {
  vi.stubEnv('KUBECONFIG', '/nonexistent');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await hookline(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining('may not be empty') });
});
