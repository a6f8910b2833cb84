/** Copies over Kubernetes' exec. A file needs `sh` and `cat` in the container; a folder needs `tar`, there and here. */
import { execFile } from 'node:child_process';
import { createReadStream, createWriteStream } from 'node:fs';
import { copyFile, mkdir, mkdtempDisposable, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import type { ExecStreams } from '../../../kube/exec.ts';
import { type Shell, shellIn } from '../container.ts';
import { UsageError } from '../flags.ts';
import { writePrivately } from '../private-file.ts';
import { type Options, openModel } from '../session.ts';

const tar = (...args: string[]) => promisify(execFile)('tar', args);

/** Gives the script's output, unless `streams` takes it. Throws with its complaint if it fails. */
async function must(shell: Shell, script: string, args: string[], streams: Partial<ExecStreams> = {}): Promise<string> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const [output, complaint] = [text(stdout), text(stderr)];
  const code = await shell(`set -e\n${script}`, args, { stdout, stderr, ...streams });
  stdout.end();
  stderr.end();
  if (code !== 0) throw new Error(`cannot copy: ${(await complaint).trim() || `exit code ${code}`}`);
  return output;
}

/** As with `cp`, a copy goes inside a destination that is a folder. */
async function upload(shell: Shell, source: string, destination: string, scratch: string): Promise<void> {
  const found = await stat(source, { throwIfNoEntry: false });
  if (!found) throw new Error(`cannot copy: ${source} does not exist`);
  const args = [destination, basename(resolve(source)), (found.mode & 0o777).toString(8)];
  const target = 'to=$1; if [ -d "$1" ]; then to=$1/$2; fi';
  if (found.isDirectory()) await tar('-cf', scratch, '-C', source, '.');
  const script = found.isDirectory() ? 'mkdir -p -- "$to"; tar -xmof - -C "$to"' : 'cat >"$to"; chmod "$3" -- "$to"';
  await must(shell, `${target}; ${script}`, args, { stdin: createReadStream(found.isDirectory() ? scratch : source) });
}

/** All of it is fetched first, so that a failure leaves the destination as it was. */
async function download(shell: Shell, source: string, destination: string, scratch: string): Promise<void> {
  const isFolder = (await must(shell, 'if [ -d "$1" ]; then echo folder; fi', [source])) !== '';
  const stdout = createWriteStream(scratch);
  await must(shell, isFolder ? 'tar -cf - -C "$1" .' : 'cat -- "$1"', [source], { stdout });
  await finished(stdout.end());
  const isInside = (await stat(destination, { throwIfNoEntry: false }))?.isDirectory();
  const target = isInside ? join(destination, posix.basename(source).replace(/^\.\.$/, '.')) : destination;
  await mkdir(isFolder ? target : dirname(target), { recursive: true });
  await (isFolder ? tar('-xof', scratch, '-C', target) : copyFile(scratch, target));
}

/** Reads `UNIT:PATH`. A colon after a dot or a leading slash is part of a local path. */
function remoteIn(word: string): { unit: string; path: string } | undefined {
  const [, unit, path] = /^([^./:][^.:]*):(.*)$/s.exec(word) ?? [];
  return unit === undefined ? undefined : { unit, path: path || '.' };
}

export async function scp(options: Options & { container: string }, words: string[]): Promise<void> {
  // A folder is always copied whole, so `-r` asks for nothing more.
  const paths = words.filter((word) => word !== '-r');
  const flag = paths.find((word) => word.startsWith('-'));
  if (flag) throw new Error(`${flag} is not supported: OpenSSH is not used on Kubernetes`);
  const [source, destination, another] = paths;
  if (!source || !destination || another) throw new UsageError('give one source and one destination');
  const [from, to] = [remoteIn(source), remoteIn(destination)];
  const remote = from ?? to;
  if (!remote || (from && to)) throw new UsageError('one of the two must be local, and the other UNIT:PATH');

  const shell = await shellIn(await openModel(options), remote.unit, options.container);
  await using folder = await mkdtempDisposable(join(tmpdir(), 'hookline-'));
  const scratch = join(folder.path, 'copy');
  // A file that is fetched gets this one's mode.
  writePrivately(scratch, '');
  await (from ? download(shell, from.path, destination, scratch) : upload(shell, source, remote.path, scratch));
}
