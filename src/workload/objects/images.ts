import { own } from '../../api/records.ts';
import { Refusal } from '../../api/verdict.ts';
import type { Revision } from '../../lifecycle/ledger/ledger.ts';

/** The operator's settings that decide which images a pod runs. */
export interface ImageSettings {
  agentImage: string;
  architecture: string;
  charmBases: {
    default?: string;
    /** By base, such as `ubuntu@22.04`. */
    images: Record<string, string>;
    /** Images that already hold the agent's Node, so that a pod need not copy it. */
    holdingNode: string[];
  };
  mirrors: Record<string, string>;
  pullSecrets: string[];
}

/**
 * Picks the charm container's image. It must match the charm's base, as wheels are built for one Python and one
 * architecture.
 */
export function baseImageFor({ charm, base: resolved }: Revision, { architecture, charmBases }: ImageSettings): string {
  const fitting = charm.bases.filter(
    ({ architectures }) =>
      architectures.length === 0 || architectures.includes(architecture) || architectures.includes('all'),
  );
  if (charm.bases.length > 0 && fitting.length === 0) {
    throw new Refusal(
      'UnsupportedBase',
      `charm ${charm.name} is not built for ${architecture}: use another build, or set spec.charm.baseImage`,
    );
  }
  const bases = [...(resolved ? [resolved] : []), ...fitting.map(({ base }) => base)];
  const hasChoice = bases.length > 0 && Object.keys(charmBases.images).length > 0;
  const image = hasChoice ? bases.map((base) => own(charmBases.images, base)).find(Boolean) : charmBases.default;
  if (image) return image;
  const which = bases[0] ?? 'a charm that names no base';
  throw new Refusal(
    'UnsupportedBase',
    `no image is set for ${which}: set spec.charm.baseImage, or the chart's charmBases`,
  );
}
