import { closeSync, fchmodSync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';

/** Writes a file that only its owner may read, even if it was there before. A pipe or a device is only written to. */
export function writePrivately(path: string, text: string): void {
  const file = openSync(path, 'a', 0o600);
  try {
    if (fstatSync(file).isFile()) {
      fchmodSync(file, 0o600);
      ftruncateSync(file);
    }
    writeFileSync(file, text);
  } finally {
    closeSync(file);
  }
}
