// A charm that keeps a file on its volume, a password in an application secret, and its disk's key in a unit's.
import type { TestModel } from './model.ts';

/** As a database would, it sets up only what it does not find. */
export function actAsDatabase(model: TestModel, application: string): void {
  model.on(
    application,
    'leader-elected',
    'secret-get --label root || secret-add --label root password="$RANDOM$RANDOM"',
  );
  model.on(
    application,
    'data-storage-attached',
    `[ -e /data/file ] || { key=$RANDOM$RANDOM; secret-add --owner unit --label disk key=$key; echo $key >/data/file; }`,
  );
}

/** Prints the file, the key and the password, a line each. */
export const readData = 'cat /data/file; (secret-get --label disk; secret-get --label root) | tr -cd "0-9\\n"';

export async function dataOf(model: TestModel, unit: string) {
  const [file, key, password] = (await model.exec(unit, readData)).split('\n');
  return { file, key, password };
}
