import { someOf } from '../api/text.ts';

/**
 * A short piece of a charm or of a server's answer, for an error message. Invisible characters are spelled out, as one
 * of them may be the very mistake that the message is about.
 */
export function excerpt(text: string): string {
  const maxLength = 200;
  const short = text.length > maxLength ? `${text.slice(0, maxLength)}...` : text;
  return short.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function quote(text: string): string {
  return `"${excerpt(text)}"`;
}

/** The first few of what may be hundreds of names. */
export function listOf(names: readonly string[], max = 12): string {
  return someOf(names.map(excerpt), max);
}
