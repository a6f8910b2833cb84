import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { models, namespaces } from '../../../src/kube/resources.ts';
import { folderOf } from '../../cli/hookline.ts';
import { kube, run, until } from '../../support/cluster.ts';

const checkout = join(import.meta.dirname, '../../..');

/** Each `$` line of the page, with the output that it shows. */
const steps = [...readFileSync(join(checkout, 'docs/tutorial.md'), 'utf8').matchAll(/^```console\n(.*?)^```/gms)]
  .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
  .map((step) => step.split(/\n(.*)/s))
  .map(([command, shown]) => ({ command, shown }));

const patternOf = (shown: string) => new RegExp(`^${shown.trimEnd().split('…').map(RegExp.escape).join('.*')}$`, 's');

/** The page names its model, so what an earlier run has left would be in the way. */
async function clear(): Promise<void> {
  const tutorial = { name: 'tutorial' };
  await kube.remove(namespaces, tutorial);
  await kube.remove(models, tutorial);
}

test("the tutorial's commands print what it shows", async ({ onTestFinished }) => {
  await clear();
  await until(async () =>
    expect(
      (await kube.get(namespaces, { name: 'tutorial' })) ?? (await kube.get(models, { name: 'tutorial' })),
    ).toBeUndefined(),
  );
  onTestFinished(clear);
  const at = folderOf({});
  symlinkSync(join(checkout, 'examples'), at('examples'));

  expect(steps.length).toBeGreaterThan(10);
  const script = steps.map(({ command }) => `${command}\nprintf '\\0'\n`).join('');
  const { code, stdout, stderr } = await run('bash', ['-euc', `cd "$0"\n${script}`, at()]);
  const outputs = stdout.split('\0');
  expect(code, `${steps[outputs.length - 1]?.command}\n${stderr}`).toBe(0);
  for (const [index, { command, shown }] of steps.entries()) {
    expect(outputs[index].trimEnd(), command).toMatch(patternOf(shown));
  }
});
