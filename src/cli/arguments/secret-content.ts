/** A secret's content as it is typed and shown: `KEY=VALUE`, `KEY#base64=DIGITS` or `KEY#file=PATH`. No error repeats a value. */
import { isUtf8 } from 'node:buffer';
import { readBytes, readMapping } from '../manifests/yaml-file.ts';
import type { Content } from '../secrets/stored.ts';

async function bytesOf(key: string, form: string | undefined, text: string): Promise<Buffer> {
  if (form === 'file') return readBytes(text);
  if (form === undefined) return Buffer.from(text);
  // The `base64` command wraps its lines.
  const digits = text.replace(/\s/g, '');
  if (digits.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(digits)) return Buffer.from(digits, 'base64');
  throw new Error(`the value of key ${JSON.stringify(key)} is not base64`);
}

function pairIn(word: string, index: number): [string, string] {
  // A word that ends in its only equals signs may be base64, typed without its key.
  const [, name, value = ''] = /^([^=]+)=(.*[^=].*)$/s.exec(word) ?? [];
  if (name === undefined) throw new Error(`key value ${index + 1} not valid: write KEY=VALUE, with a value`);
  return [name, value];
}

/** Values are text as typed, so `0755` and `no` stay as they are. */
async function pairsInFile(path: string): Promise<[string, string][]> {
  const { asTyped } = await readMapping(path);
  return Object.entries(asTyped as object).map(([name, value]) => {
    if (typeof value !== 'string') throw new Error(`key ${JSON.stringify(name)} of ${path} must hold text: quote it`);
    // A file of content may be somebody else's, and must not make the command read other files.
    if (name.endsWith('#file'))
      throw new Error(`key ${JSON.stringify(name)} of ${path} not valid: give #file as an argument`);
    return [name, value];
  });
}

/** Undefined if no key is given. As in Juju, the file overrides the words. */
export async function secretContent(words: string[], file: string | undefined): Promise<Content | undefined> {
  const content = new Map<string, string>();
  for (const [name, text] of [...words.map(pairIn), ...(file === undefined ? [] : await pairsInFile(file))]) {
    const [, key = '', form] = /^(.*?)(?:#(base64|file))?$/s.exec(name) ?? [];
    content.set(key, (await bytesOf(key, form, text)).toString('base64'));
  }
  return content.size > 0 ? Object.fromEntries(content) : undefined;
}

/** As a file for `secretContent`: text, or `KEY#base64` for other bytes. */
export function legibleContent(content: Content): Record<string, string> {
  const entries = Object.entries(content).map(([key, digits]) => {
    const bytes = Buffer.from(digits, 'base64');
    return isUtf8(bytes) ? [key, bytes.toString()] : [`${key}#base64`, digits];
  });
  return Object.fromEntries(entries);
}
