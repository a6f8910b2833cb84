/** Choosing among a charm's bases, which are named like `ubuntu@24.04`. */
import type { Charm } from './charm.ts';

export interface BasePreference {
  /** The base that the application runs now. */
  running?: string | undefined;
  /** Whether there is an image for a base. By default there is one for each. */
  hasImage?: ((base: string) => boolean) | undefined;
}

const release = (base: string): number => Number(/^ubuntu@(\d\d\.\d\d)$/.exec(base)?.[1] ?? 0);

export const isUbuntu = (base: string): boolean => release(base) > 0;

/**
 * The best first: the running base, so that a refresh does not change the system under a charm, then the newest that
 * has an image. Neither Charmhub nor a manifest lists them in any order.
 */
export function rankBases(bases: string[], { running, hasImage = () => true }: BasePreference): string[] {
  const rank = (base: string) => (base === running ? 2 : hasImage(base) ? 1 : 0);
  return [...new Set(bases)].sort((a, b) => rank(b) - rank(a) || release(b) - release(a));
}

/** The bases in a charm's manifest that are built for this architecture. */
export const basesOn = ({ bases }: Charm, architecture: string): string[] =>
  bases
    .filter(({ architectures: built }) => built.length === 0 || built.includes(architecture) || built.includes('all'))
    .map(({ base }) => base);

/** The base that a revision runs on. Undefined for a charm that names none. */
export const baseOf = ({ charm, base }: { charm: Charm; base?: string }, architecture: string): string | undefined =>
  base ?? basesOn(charm, architecture)[0];
