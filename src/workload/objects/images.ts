import { own } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';
import { basesOn, isUbuntu } from '../../charm/bases.ts';
import type { Revision } from '../../lifecycle/ledger/ledger.ts';

/** The operator's settings that decide which images a pod runs. */
export interface ImageSettings {
  agentImage: string;
  architecture: string;
  charmBases: {
    default?: string;
    /** Has a tag such as `ubuntu-22.04` for each base that `images` does not name. */
    repository?: string;
    /** By base, such as `ubuntu@22.04`. */
    images: Record<string, string>;
    /** Images that already hold the agent's Node, so that a pod need not copy it. */
    holdingNode: string[];
  };
  mirrors: Record<string, string>;
  pullSecrets: string[];
}

/** The image for one base. With no repository and no images, every base gets the default. */
export function imageOfBase(base: string, settings: ImageSettings['charmBases']): string | undefined {
  const { repository, images } = settings;
  if (!repository && Object.keys(images).length === 0) return settings.default;
  return own(images, base) ?? (repository && isUbuntu(base) ? `${repository}:${base.replace('@', '-')}` : undefined);
}

/**
 * Picks the charm container's image. It must match the charm's base, as wheels are built for one Python and one
 * architecture.
 */
export function baseImageFor({ charm, base: chosen }: Revision, { architecture, charmBases }: ImageSettings): string {
  const fitting = basesOn(charm, architecture);
  if (charm.bases.length > 0 && fitting.length === 0) {
    throw new Refusal(
      'UnsupportedBase',
      `charm ${charm.name} is not built for ${architecture}: use another build, or set spec.charm.baseImage`,
    );
  }
  const bases = [...(chosen ? [chosen] : []), ...fitting];
  const image =
    bases.length > 0 ? bases.map((base) => imageOfBase(base, charmBases)).find(Boolean) : charmBases.default;
  if (image) return image;
  const which = bases[0] ?? 'a charm that names no base';
  throw new Refusal(
    'UnsupportedBase',
    `no image is set for ${which}: set spec.charm.baseImage, or the chart's charmBases`,
  );
}
