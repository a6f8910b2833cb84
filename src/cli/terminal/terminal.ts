/** All output goes through here, so that no text from a charm or a file can drive the reader's terminal. */
import { styleText } from 'node:util';
import { printable } from '../../api/text.ts';

type Colour = 'green' | 'yellow' | 'red' | 'cyan' | 'bold';
export type Cell = string | { text: string; colour?: Colour };

/** Keeps line breaks and tabs, which move the cursor only forwards. */
export const harmless = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(/[^\n\t]+/g, (part) => printable(part, Infinity));

/** Results go to stdout. */
export function say(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** For text that a pipe must get unchanged, such as a file's. */
export function passOn(text: string): void {
  process.stdout.write(process.stdout.isTTY ? harmless(text) : text);
}

/** Progress and warnings go to stderr, so that stdout can be piped. */
export function note(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}

const textOf = (cell: Cell): string => printable(typeof cell === 'string' ? cell : cell.text);

/** `styleText` leaves the colour out when stdout is no terminal, and under NO_COLOR. */
const paint = (cell: Cell): string =>
  typeof cell !== 'string' && cell.colour && cell.text ? styleText(cell.colour, textOf(cell)) : textOf(cell);

export function table(headings: string[], rows: Cell[][]): string {
  const all = [headings.map((text): Cell => ({ text, colour: 'bold' })), ...rows];
  const widths = headings.map((_, column) => Math.max(...all.map((row) => textOf(row[column] ?? '').length)));
  const padded = (cell: Cell, column: number) => paint(cell) + ' '.repeat((widths[column] ?? 0) - textOf(cell).length);
  return all.map((row) => `${row.map(padded).join('  ').trimEnd()}\n`).join('');
}
