// What a run may do, given what the registry has of its version. No I/O.
//
// A registry cannot set three tags at once. The files are tagged first, and say all that the other two tags need, so
// a run that is cut short has either released nothing or can be finished without building again.
import type { Part, Repositories, Tagged } from './registry.ts';
import type { Source } from './source.ts';

export const commitAnnotation = 'org.opencontainers.image.revision';
export const imageAnnotation = 'hookline.dev/image-digest';

export type Plan = { kind: 'build' } | { kind: 'finish'; imageDigest: string; missing: Part[] };

/** A version is never replaced: clusters that have pulled it would differ from those that pull it later. */
export function planRelease({ version, commit }: Source, repositories: Repositories, tagged: Tagged): Plan {
  const parts = ['image', 'chart', 'files'] as const;
  const taken = parts.find((part) => tagged[part]);
  if (!taken) return { kind: 'build' };

  const missing = parts.filter((part) => !tagged[part]);
  const { [commitAnnotation]: builtFrom, [imageAnnotation]: imageDigest } = tagged.files?.annotations ?? {};
  const isUnfinished = missing.length > 0 && imageDigest !== undefined;
  if (isUnfinished && builtFrom === commit) return { kind: 'finish', imageDigest, missing };

  const finish = isUnfinished ? `finish it from commit ${builtFrom}, or ` : '';
  throw new Error(
    `cannot release ${version}: ${repositories[taken]}:${version} is already there; ${finish}commit a new version with \`npm version\``,
  );
}
