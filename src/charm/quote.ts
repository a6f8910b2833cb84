/** Someone else's text, made fit for a one-line message: short, and with nothing that a terminal would act on. */
export function printable(text: string, maxLength = 200): string {
  const short = text.length > maxLength ? `${text.slice(0, maxLength)}...` : text;
  return short.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function quote(text: string): string {
  return `"${printable(text)}"`;
}

/** The first few of what may be hundreds of names. */
export function listOf(names: readonly string[], max = 12): string {
  const shown = names.slice(0, max).map((name) => printable(name));
  return shown.join(', ') + (names.length > max ? ` and ${names.length - max} more` : '');
}
