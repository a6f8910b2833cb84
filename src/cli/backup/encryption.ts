/** Backups in age's format, with age's own key files. No error here quotes a key, which may be a private one. */
import { armor, Decrypter, Encrypter } from 'age-encryption';
import { decode, readBytes } from '../manifests/yaml-file.ts';

export interface RecipientOptions {
  recipient?: string[];
  recipientsFile?: string[];
}

interface Key {
  text: string;
  /** What a message calls it. */
  place: string;
}

const holdsPrivateKey = (text: string): boolean => /AGE-SECRET-KEY-|AGE-PLUGIN-|PRIVATE KEY/i.test(text);

const isArmored = (bytes: Buffer): boolean =>
  /^\s*-----BEGIN AGE ENCRYPTED FILE-----/.test(bytes.toString('utf8', 0, 1024));

export const isEncrypted = (bytes: Buffer): boolean =>
  bytes.toString('utf8', 0, 19) === 'age-encryption.org/' || isArmored(bytes);

const linesOf = (text: string): string[] => text.split(/\r\n?|\n/).map((line) => line.trim());

/** One key on each line, as `age-keygen` writes them. */
async function keysIn(path: string, flag: string): Promise<Key[]> {
  if (holdsPrivateKey(path)) throw new Error(`${flag} takes the path of a file, and was given a private key`);
  const bytes = await readBytes(path);
  if (isEncrypted(bytes))
    throw new Error(`${path} is itself encrypted: open it with \`age --decrypt\`, and pipe that to \`${flag} -\``);
  const keys = linesOf(decode(path, bytes).text)
    .map((text, index) => ({ text, place: `line ${index + 1} of ${path}` }))
    .filter(({ text }) => text !== '' && !text.startsWith('#'));
  if (keys.length === 0) throw new Error(`${path} holds no key`);
  return keys;
}

/** Undefined if no recipient is given. */
export async function encrypterFor(options: RecipientOptions): Promise<Encrypter | undefined> {
  const keys = (options.recipient ?? []).map((text, index) => ({ text: text.trim(), place: `recipient ${index + 1}` }));
  for (const path of options.recipientsFile ?? []) keys.push(...(await keysIn(path, '--recipients-file')));
  const encrypter = new Encrypter();
  for (const { text, place } of keys) {
    if (holdsPrivateKey(text))
      throw new Error(`${place} is a private key: give its public key, which \`age-keygen -y FILE\` prints`);
    try {
      encrypter.addRecipient(text);
    } catch {
      throw new Error(`${place} is not an age public key, or is mistyped: one starts with age1`);
    }
  }
  return keys.length > 0 ? encrypter : undefined;
}

/** Undefined if no file is given. */
export async function decrypterFor(identityFiles: string[] = []): Promise<Decrypter | undefined> {
  const decrypter = new Decrypter();
  for (const path of identityFiles) {
    for (const { text, place } of await keysIn(path, '--identity')) {
      try {
        decrypter.addIdentity(text);
      } catch {
        const what = text.startsWith('age1') ? 'is a public key' : 'is not an age private key, or is mistyped';
        throw new Error(`${place} ${what}: give the file that age-keygen wrote`);
      }
    }
  }
  return identityFiles.length > 0 ? decrypter : undefined;
}

/** A file that is not encrypted is returned as it is. */
export async function decrypted(name: string, bytes: Buffer, decrypter: Decrypter | undefined): Promise<Buffer> {
  if (!isEncrypted(bytes)) return bytes;
  if (!decrypter) throw new Error(`${name} is encrypted: name the file with its private key in --identity`);
  try {
    return Buffer.from(
      await decrypter.decrypt(isArmored(bytes) ? armor.decode(linesOf(String(bytes)).join('\n')) : bytes),
    );
  } catch (cause) {
    const isOtherKey = cause instanceof Error && cause.message.startsWith('no identity matched');
    const why = isOtherKey ? 'it was encrypted to another key' : 'it is damaged or cut short, so use an earlier backup';
    throw new Error(`cannot decrypt ${name}: ${why}`, { cause });
  }
}
