import { convertBundle, type Target } from '../bundle/convert.ts';
import { type Bundle, isLocalCharm, readBundle } from '../bundle/read.ts';
import { type LocalCharm, readLocalCharm, uploadParts } from '../cluster/upload.ts';
import { isOurs } from '../manifests/manifests.ts';
import { requireValid } from '../manifests/schemas.ts';
import { printManifests } from '../terminal/output.ts';
import type { Options } from '../terminal/session.ts';
import { note } from '../terminal/terminal.ts';

interface ImportOptions extends Options {
  overlay?: string[];
  trust: Target['trust'];
  strict?: boolean;
}

async function localCharms({ applications }: Bundle): Promise<Map<string, LocalCharm>> {
  const paths = new Set(
    Object.values(applications ?? {})
      .map((app) => app?.charm ?? '')
      .filter(isLocalCharm),
  );
  return new Map(await Promise.all([...paths].map(async (path) => [path, await readLocalCharm(path)] as const)));
}

export async function importBundle(options: ImportOptions, path: string): Promise<void> {
  const bundle = await readBundle(path, options.overlay ?? []);
  const model = options.namespace ?? bundle.name;
  if (typeof model !== 'string') throw new Error('the bundle has no name, so name the model with -n');
  const locals = await localCharms(bundle);
  const { manifests, notCarried, doubts } = convertBundle(bundle, { model, trust: options.trust, locals });
  for (const manifest of manifests.filter(isOurs)) requireValid(manifest);

  const distinct = new Map([...locals.values()].map((local) => [local.digest, local]));
  printManifests(
    [...manifests, ...[...distinct.values()].flatMap((local) => uploadParts(local, model))],
    options.output,
  );
  for (const line of notCarried) note(`not carried over: ${line}`);
  for (const line of doubts) note(`warning: ${line}`);
  if (options.strict && notCarried.length > 0) process.exitCode = 1;
}
