import { execFileSync } from 'node:child_process';
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { contentTag, writeArchive } from '../../scripts/image/archive.ts';
import { type Layer, packLayer, scratchDir } from '../../scripts/image/layer.ts';
import { crossLdd } from '../../scripts/image/toolchain.ts';
import { toolBin } from '../../scripts/tools.ts';

function layerHolding(text: string, modified = 0): Promise<Layer> {
  using root = scratchDir();
  const out = scratchDir();
  onTestFinished(() => out[Symbol.dispose]());
  writeFileSync(join(root.path, 'file'), text);
  utimesSync(join(root.path, 'file'), modified, modified);
  return packLayer(root.path, join(out.path, 'layer.tar'));
}

test("an image's tag follows its content, not when it was built", async () => {
  const tag = async (text: string, modified: number) => contentTag({ layers: [await layerHolding(text, modified)] });
  expect(await tag('same', 1000)).toBe(await tag('same', 2000));
  expect(await tag('same', 1000)).not.toBe(await tag('changed', 1000));
});

test('an archive leaves out the layers that the node already holds', async () => {
  using dir = scratchDir();
  const [held, fresh] = [await layerHolding('base'), await layerHolding('code')];
  const file = join(dir.path, 'image.tar');
  writeArchive(file, 'localhost/example:1', { layers: [held, fresh] }, new Set([held.digest]));
  const listing = execFileSync('tar', ['--list', '--file', file], { encoding: 'utf8' });
  expect(listing).toContain(fresh.digest.replace(':', '/'));
  expect(listing).not.toContain(held.digest.replace(':', '/'));
});

test("reading Node finds the libraries of its own that loading it does, as another architecture's image needs", () => {
  const bin = toolBin('node');
  const found = (ldd: string) =>
    [...execFileSync(ldd, [join(bin, 'node')], { encoding: 'utf8' }).matchAll(/(\S+) => (.*) \(0x/g)]
      .filter(([, , path]) => path.startsWith(`${bin}/../lib/`))
      .map(([, name]) => name)
      .sort();
  expect(found(crossLdd)).toEqual(found('ldd'));
});
