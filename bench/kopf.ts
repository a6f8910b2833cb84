import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDir } from '../scripts/cache.ts';
import { run } from '../scripts/process.ts';

const version = '1.45.2';

/** For `PYTHONPATH`. */
export const kopfDir: string = join(cacheDir(), `kopf-${version}`);

export function installKopf(): void {
  if (existsSync(kopfDir)) return;
  run(['python3', '-m', 'pip', 'install', '--quiet', '--target', kopfDir, `kopf==${version}`]);
}
