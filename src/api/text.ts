/** Control characters, and the marks that reorder text. With these a charm could drive or disguise a terminal. */
export const unprintable = /[\p{Cc}\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Makes untrusted text safe to show in status or a terminal: one line of bounded length, with no control characters. */
export function printable(text: string, maxLength = 1024): string {
  const line = text.replace(/[\t\r\n]+/g, ' ').replace(unprintable, '\ufffd');
  return (line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line).toWellFormed();
}

/** For text that arrives as a string. Decode bytes with a `TextDecoder`, which drops the byte-order mark itself. */
export const withoutBom = (text: string): string => text.replace(/^\uFEFF/, '');

/** "a, b, c and 4 more". */
export function someOf(names: readonly string[], most = 3): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** One word of a shell command, whatever it holds. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
