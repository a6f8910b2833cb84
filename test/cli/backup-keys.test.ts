// Encrypted backups and key files, judged by the real `age`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolBin } from '../../scripts/tools.ts';
import { decrypted, decrypterFor, encrypterFor } from '../../src/cli/backup/encryption.ts';
import { folderOf, hookline, refusal } from './hookline.ts';

const bin = toolBin('age');
const age = (program: string, args: string[], input?: string | Uint8Array) =>
  execFileSync(join(bin, program), args, { input, stdio: 'pipe' });
const [keyFile, otherKeyFile] = [1, 2].map(() => String(age('age-keygen', [])));
const [recipient, otherRecipient] = [keyFile, otherKeyFile].map((text) =>
  String(age('age-keygen', ['-y'], text)).trim(),
);
const privateKey = keyFile.trim().split('\n').at(-1) ?? '';
// Over age's chunks of 64 KiB.
const text = 'password: é\n'.repeat(20_000);
const sealed = age('age', ['-r', recipient], text);

test("age opens what is encrypted here, with any one recipient's key", async () => {
  const path = folderOf({ keyFile, otherKeyFile, recipients: `\ufeff# Operations\r\n\r\n${otherRecipient} \r\n` });
  const encrypter = await encrypterFor({ recipient: [recipient], recipientsFile: [path('recipients')] });
  const bytes = await encrypter?.encrypt(text);
  for (const key of ['keyFile', 'otherKeyFile']) expect(String(age('age', ['-d', '-i', path(key)], bytes))).toBe(text);
});

test.for<[string, string | Buffer]>([
  ['as age-keygen writes it', keyFile],
  ['with several keys', otherKeyFile + keyFile],
  ['from a Windows editor', `\ufeff${keyFile.replaceAll('\n', '\r\n')}`],
  ['from PowerShell', Buffer.from(`\ufeff${keyFile}`, 'utf16le')],
])('what age encrypts is opened with a key file %s', async ([, key]) => {
  const decrypter = await decrypterFor([folderOf({ key })('key')]);
  const armored = age('age', ['--armor', '-r', recipient], text);
  const pasted = Buffer.from(String(armored).replaceAll('\n', ' \r\n'));
  for (const bytes of [sealed, armored, pasted])
    expect(String(await decrypted('blog.age', bytes, decrypter))).toBe(text);
});

test.for<[string[], RegExp]>([
  [['backup', 'out', '-r', 'KEY'], /recipient 1 is a private key: .*age-keygen -y/],
  [['backup', 'out', '-r', 'KEY_FILE_TEXT'], /recipient 1 is a private key/],
  [['backup', 'out', '-r', 'KEY_END'], /recipient 1 is not an age public key/],
  [['backup', 'out', '-R', './key'], /line 3 of .* is a private key/],
  [['backup', 'out', '-R', 'KEY'], /--recipients-file takes the path of a file/],
  [['restore', './sealed', '-i', 'KEY'], /--identity takes the path of a file/],
  [['restore', './sealed', '-i', './mistyped'], /line 1 of .* is mistyped/],
  [['restore', './key'], /is not a whole backup/],
])('a private key in the wrong place is refused, and not printed: %j', async ([args, expected]) => {
  const path = folderOf({ key: keyFile, sealed, mistyped: privateKey.slice(0, -1) });
  const words: Record<string, string> = { KEY: privateKey, KEY_FILE_TEXT: keyFile, KEY_END: privateKey.slice(15) };
  const ran = await hookline(...args.map((arg) => (arg.startsWith('./') ? path(arg) : (words[arg] ?? arg))));
  expect(ran).toMatchObject({ code: 1, stderr: expect.stringMatching(expected) });
  expect(JSON.stringify(ran)).not.toContain(privateKey.slice(20, 40));
});

test.for<[string[], RegExp]>([
  [['restore', './sealed'], /is encrypted: .*--identity/],
  [['restore', './sealed', '-i', './other'], /encrypted to another key/],
  [['restore', './sealed', '-i', './public'], /is a public key/],
  [['restore', './key', '-i', './sealed'], /is itself encrypted/],
  [['restore', './cut', '-i', './key'], /damaged or cut short/],
  [['restore', './cutAtChunk', '-i', './key'], /damaged or cut short/],
  [['restore', './', '-i', './key'], /has no backups/],
  [['backup', './out', '-R', './empty'], /holds no key/],
  [['backup', './out', '-r', ''], /not an age public key/],
  [['backup', './out.age'], /must be encrypted/],
  [['backup', './'], /must be encrypted/],
  [['backup', './nowhere', '-A', '-R', './public'], /neither a folder that exists nor s3:/],
  [['backup', 'gs://bucket', '-R', './public'], /starts with gs/],
])('%j is refused', async ([args, expected]) => {
  const lastChunk = (Buffer.byteLength(text) % 65_536) + 16;
  const cuts = { cut: sealed.subarray(0, -1), cutAtChunk: sealed.subarray(0, -lastChunk) };
  const path = folderOf({ key: keyFile, other: otherKeyFile, public: recipient, empty: '# None\n', sealed, ...cuts });
  expect(await refusal(...args.map((arg) => (arg.startsWith('./') ? path(arg) : arg)))).toMatch(expected);
});
