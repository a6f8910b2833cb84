// The command line, run in this process, which saves the half second that each start of Node and its modules takes.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { CommanderError } from 'commander';
import { expect, onTestFinished, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { program } from '../../src/cli/program.ts';
import { reportFailure } from '../../src/cli/terminal/failure.ts';
import type { Ran } from '../support/cluster.ts';

for (const command of [program, ...program.commands]) command.exitOverride();

function capture(stream: NodeJS.WriteStream): () => string {
  const chunks: Buffer[] = [];
  const spy = vi.spyOn(stream, 'write').mockImplementation((chunk) => chunks.push(Buffer.from(chunk)) > 0);
  return () => {
    spy.mockRestore();
    return Buffer.concat(chunks).toString();
  };
}

/** One at a time, since it borrows the process's streams. */
export async function hookline(...args: string[]): Promise<Ran> {
  const [stdout, stderr] = [capture(process.stdout), capture(process.stderr)];
  const code = await program.parseAsync(args, { from: 'user' }).then(
    () => Number(process.exitCode ?? 0),
    (error: unknown) => (error instanceof CommanderError ? error.exitCode : reportFailure(error)),
  );
  process.exitCode = undefined;
  return { code, stdout: stdout(), stderr: stderr() };
}

/** What a command that must succeed printed. */
export async function printed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await hookline(...args);
  expect(code, `hookline ${args.join(' ')}: ${stderr}${stdout}`).toBe(0);
  return stdout;
}

/** The one line that a command which must fail ends with. */
export async function refusal(...args: string[]): Promise<string> {
  const { code, stderr } = await hookline(...args);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: .*\n$(?![\s\S])/m) });
  return stderr.trimEnd().replace(/^[\s\S]*^error: /m, '');
}

export const objectsIn = (yaml: string) => parseAllDocuments(yaml).map((document) => document.toJS());

/** A folder that lasts for one test. Gives a function from a name in it to its path. */
export function folderOf(files: Record<string, string | Buffer>): (name?: string) => string {
  const root = mkdtempSync(join(tmpdir(), 'hookline-cli-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
  return (name = '') => join(root, name);
}
