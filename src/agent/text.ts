const ellipsis = '...';

/** Cuts text to a size in bytes, never in the middle of a character. */
export function truncate(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - ellipsis.length));
  return text.slice(0, read) + ellipsis;
}
