/** How soon a save under `hookline deploy --watch` runs in a pod. The charm has the real `ops` beside it, to be scanned. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchDir } from '../scripts/image/layer.ts';
import { opsLibrary, opsVersions } from '../scripts/test-inputs.ts';
import { applications } from '../src/kube/resources.ts';
import { BenchModel, isReady, range, watch, whenCount } from './cluster.ts';
import { type Figure, median, seconds } from './figure.ts';

const saves = 21;

async function copyIntoPod(namespace: string, file: string): Promise<void> {
  const child = spawn('kubectl', ['cp', '-c', 'charm', file, `${namespace}/bench-0:/tmp/copy`], { stdio: 'inherit' });
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`cannot copy ${file}: kubectl exited ${code}`);
}

export async function* measure(): AsyncGenerator<Figure> {
  await using model = await BenchModel.create();
  // Each version of the charm says its number here.
  await using listener = createServer((socket) => socket.once('data', (said) => listener.emit(`ran ${said}`)));
  await once(listener.listen(0, process.env.HOOKLINE_NODE_IP), 'listening');
  const { address, port } = listener.address() as AddressInfo;

  using folder = scratchDir();
  const dispatch = join(folder.path, 'dispatch');
  const save = (n: number) =>
    writeFileSync(dispatch, `#!/bin/bash\nprintf ${n} >/dev/tcp/${address}/${port} || true\n`);
  writeFileSync(join(folder.path, 'metadata.yaml'), 'name: bench\n');
  cpSync(await opsLibrary(opsVersions[0]), join(folder.path, 'venv'), { recursive: true });
  save(-1);

  using deployed = await watch(applications, { namespace: model.name });
  using _watching = spawn('hookline', ['deploy', '-n', model.name, folder.path, '--watch'], { stdio: 'ignore' });
  await whenCount(deployed, 1, isReady);

  const [samples, copies]: [number[], number[]] = [[], []];
  for (const n of range(saves)) {
    copies.push(1000 * (await seconds(() => copyIntoPod(model.name, dispatch))));
    const ran = once(listener, `ran ${n}`, { signal: AbortSignal.timeout(60_000) });
    save(n);
    samples.push(1000 * (await seconds(() => ran)));
    // The clean-up after a save would add to the floor.
    await sleep(1500);
  }
  const floor = { what: '`kubectl cp` of the file', value: median(copies) };
  yield { measure: 'Save until its hook runs, median', value: median(samples), unit: 'ms', floor, target: 1 };
  yield { measure: 'Save until its hook runs, worst', value: Math.max(...samples), unit: 'ms', target: 1000 };
}
