/** Tells when a folder may have changed. */
import { once } from 'node:events';
import { relative, sep } from 'node:path';
import { watch } from 'chokidar';
import { isIgnored } from './listing.ts';

export interface Saves extends AsyncDisposable {
  /** Resolves once something has happened since the last call, or after `ms`: some file systems report nothing. */
  next(ms: number): Promise<void>;
}

export async function followSaves(dir: string, follows: (name: string) => boolean): Promise<Saves> {
  const ignored = (absolute: string) => {
    const names = relative(dir, absolute).split(sep);
    return names[0] !== '' && (!follows(names[0] ?? '') || isIgnored(names.join('/')));
  };
  let saved = Promise.withResolvers<void>();
  const notice = () => saved.resolve();
  // `raw` has the events that the library merges. An error, such as too many watches, leaves it to the timer.
  const watcher = watch(dir, { ignored, ignoreInitial: true, followSymlinks: false });
  watcher.on('all', notice).on('raw', notice).on('error', notice);
  await once(watcher, 'ready').catch(() => {});
  return {
    async next(ms) {
      using _timer = setTimeout(notice, ms);
      await saved.promise;
      saved = Promise.withResolvers();
    },
    [Symbol.asyncDispose]: () => watcher.close(),
  };
}
