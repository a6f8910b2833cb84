/** What is asked of a charm source, and what it answers. The answers are plain JSON, and pins are stored in ledgers. */
import type { BasePreference } from '../bases.ts';

export interface CharmhubRequest {
  name: string;
  channel?: string | undefined;
  revision?: number | undefined;
  /** Such as `ubuntu@22.04`. */
  base?: string | undefined;
  /** A service other than the configured one. */
  url?: string | undefined;
}

export interface ReleaseRequest {
  charmhub: CharmhubRequest;
  resourceRevisions?: Record<string, number> | undefined;
  /** How to choose a base, if `charmhub` names none. */
  prefer?: BasePreference | undefined;
  /** What the name must stand for; by default a charm. */
  type?: 'bundle' | undefined;
}

export type SourceRequest = { url: string; sha256: string } | { oci: string } | ReleaseRequest;

/** An address that always gives the same bytes, and their digest. */
export type Pin = { sha256: string } & (
  | {
      url: string;
      /** The Charmhub service that gave this address. The allow-list judges the service, not its download hosts. */
      charmhub?: string;
    }
  | { oci: string }
);

export type ResolvedResource = { revision: number } & (
  | { type: 'oci-image'; image: string; username?: string; password?: string }
  | { type: 'file'; pin: Pin }
);

export interface Resolved {
  pin: Pin;
  revision?: number;
  channel?: string;
  base?: string;
  resources: Record<string, ResolvedResource>;
}
