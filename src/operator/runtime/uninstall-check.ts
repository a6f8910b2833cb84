import { labels } from '../../api/names.ts';
import { plural, someOf } from '../../api/text.ts';
import { connect } from '../../kube/connect.ts';
import { models } from '../../kube/resources.ts';
import { type Release, takeBackUninstall } from './helm-release.ts';
import type { Settings } from './settings.ts';

/** The chart's pre-delete hook. It fails while Models exist, as only the operator can remove them and their finalizers. */
export async function checkUninstall(settings: Settings, release: Release): Promise<number> {
  const kube = await connect({ userAgent: 'hookline-uninstall-check' });
  const labelSelector = settings.name ? `${labels.operator}=${settings.name}` : `!${labels.operator}`;
  const names = (await kube.list(models, { labelSelector, metadataOnly: true })).map(({ metadata }) => metadata.name);
  if (names.length === 0) return 0;
  console.error(
    `cannot uninstall Hookline while it serves ${plural(names.length, 'Model')} (${someOf(names, 10)}): ` +
      'their hooks would stop, and nothing could remove them. Nothing has been removed. Uninstall once they are ' +
      'gone, or pass --no-hooks to leave their pods and data as they are, with no operator.',
  );
  await takeBackUninstall(kube, release);
  return 1;
}
