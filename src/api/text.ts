// Controls, and the marks that reorder text: with these a charm could drive or disguise a reader's terminal.
const unprintable = /[\p{Cc}\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Somebody else's words as one harmless line of bounded length. */
export function printable(text: string, maxLength = 1024): string {
  const line = text.replace(/[\t\r\n]+/g, ' ').replace(unprintable, '\ufffd');
  return (line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line).toWellFormed();
}

/** "a, b, c and 4 more". */
export function someOf(names: string[], most = 3): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
