// `hookline dashboard` as a process.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

export interface Dashboard extends AsyncDisposable {
  /** The page's own address, with nothing after `#`. */
  url: string;
  key: string;
  signal(name: NodeJS.Signals): void;
}

/** `args` must name the command. */
export async function startDashboard(args: string[], env: NodeJS.ProcessEnv = {}): Promise<Dashboard> {
  const child = spawn('hookline', args, { env: { ...process.env, ...env } });
  const ended = once(child, 'close');
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  const printed: Record<string, string> = {};
  for await (const line of createInterface(child.stdout)) {
    const [name, value] = line.split(/: +/);
    printed[name] = value;
    if (name !== 'Key') continue;
    const stop = async () => void (await Promise.all([ended, child.kill()]));
    const signal = (name: NodeJS.Signals) => void child.kill(name);
    return { url: printed.Address.replace(/#.*/, ''), key: value, signal, [Symbol.asyncDispose]: stop };
  }
  await ended;
  throw new Error(`hookline dashboard ended: ${errors}`);
}
