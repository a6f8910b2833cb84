// What the jubilant suite needs from PyPI, and its packed charms. The cluster's network has no route out, so this runs
// first, and fills the cache.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { packFolder } from '../../src/charm/archive.ts';
import { imageDigest } from '../image/archive.ts';
import { stockImages } from '../image/images.ts';
import { cachedDir, scratchDir } from '../image/layer.ts';
import { main } from '../process.ts';
import { pythonPackages } from '../python.ts';
import { checkout } from '../tools.ts';

export const suite: string = join(checkout, 'test/jubilant');

const pinsIn = (file: string): string[] => readFileSync(file, 'utf8').match(/^[\w.-]+==\S+/gm) ?? [];

/** `jubilant`, `pytest` and what they need. */
export const testPackages = (): Promise<string> => pythonPackages('jubilant', pinsIn(join(suite, 'requirements.txt')));

/** `charm-refresh` wants its workload's image named by digest. */
export async function pinnedImage(): Promise<{ tagged: string; pinned: string }> {
  const tagged = 'localhost/busybox:1';
  const image = (await stockImages())[tagged];
  if (!image) throw new Error(`${tagged} is no stock image`);
  return { tagged, pinned: `localhost/busybox@${imageDigest(image)}` };
}

function filesIn(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes('__pycache__'))
    .map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.sort().map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

/** Lays a charm out as Charmcraft does. Each `@NAME@` in its files is replaced by that value. */
async function pack(name: string, values: Record<string, string>): Promise<string> {
  const source = join(suite, 'charms', name);
  // For the base image's Python, which need not be this machine's.
  const wheels = ['--python-version', '3.11', '--only-binary', ':all:'];
  const libraries = await pythonPackages('charm-libraries', [...wheels, ...pinsIn(join(source, 'requirements.txt'))]);
  const files = filesIn(source);
  const dir = await cachedDir(`charm-${name}`, [libraries, JSON.stringify([files, values])], async (dir) => {
    using tree = scratchDir();
    cpSync(source, tree.path, { recursive: true });
    cpSync(libraries, join(tree.path, 'venv'), { recursive: true });
    for (const [path, text] of Object.entries(files)) {
      writeFileSync(
        join(tree.path, path),
        text.replace(/@([A-Z]+)@/g, (whole, key: string) => values[key] ?? whole),
      );
    }
    writeFileSync(join(dir, `${name}.charm`), await packFolder(tree.path));
  });
  return join(dir, `${name}.charm`);
}

/** The path of each packed charm, by the name that the suite's `charm` fixture takes. */
export async function testCharms() {
  const IMAGE = (await pinnedImage()).pinned;
  return {
    db: await pack('db', {}),
    web: await pack('web', { VERSION: '1' }),
    'web-2': await pack('web', { VERSION: '2' }),
    rolling: await pack('rolling', { IMAGE, VERSION: '1.0.0' }),
    'rolling-2': await pack('rolling', { IMAGE, VERSION: '1.1.0' }),
  };
}

if (import.meta.main) await main(async () => void (await Promise.all([testPackages(), testCharms()])));
