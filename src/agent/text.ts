/** Text on its way out of the agent: bounded, and harmless to a terminal. */

const ellipsis = '...';

export function truncate(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - ellipsis.length));
  return text.slice(0, read) + ellipsis;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const controls = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Spells out control characters (all but tab), line breaks and the marks that reorder text. */
export function printable(text: string): string {
  return text.replace(controls, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
