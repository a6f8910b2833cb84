const KiB = 1024;
const MiB = 1024 * KiB;

/** The stated limits on a charm. Sizes are in bytes. */
export const charmLimits = {
  /** A packed charm, or a file resource. */
  archive: 512 * MiB,
  unpacked: 1024 * MiB,
  /** Files, folders and links together. */
  entries: 50_000,
  links: 5_000,
  path: 1024,
  /** Each of metadata.yaml, config.yaml, actions.yaml and manifest.yaml. */
  yaml: 512 * KiB,
  /** What is kept of those four, as JSON. It has to share one Secret with the rest of a ledger. */
  model: 256 * KiB,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= MiB) return `${Math.round(bytes / MiB)} MiB`;
  return bytes >= KiB ? `${Math.round(bytes / KiB)} KiB` : `${bytes} bytes`;
}
