/** Opens the page in the viewer's browser, with the key. */
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const openers: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

/**
 * Any local user can read a process's arguments, so the browser is given a private file that leads to the address.
 * A machine with no browser is no error: the address has been printed.
 */
export function openInBrowser(address: string): void {
  const folder = mkdtempSync(join(tmpdir(), 'hookline-dashboard-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'open.html');
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${address}">`, { mode: 0o600 });
  spawn(openers[process.platform] ?? 'xdg-open', [file], { detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
