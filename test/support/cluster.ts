// The shared cluster, as tests reach it.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { connect } from '../../src/kube/connect.ts';

export const kube = await connect({ userAgent: 'hookline-test', fieldManager: 'hookline-test' });

/** Where pods reach a server that a test has started. */
export const nodeIp = process.env.HOOKLINE_NODE_IP ?? '127.0.0.1';

/** Retries `check` until it stops throwing; ever less often, so that a dozen waiting tests leave the API server be. */
export async function until<T>(check: () => T | Promise<T>, timeout = 150_000): Promise<T> {
  const deadline = Date.now() + timeout;
  for (let interval = 50; ; interval = Math.min(1.7 * interval, 1000)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await setTimeout(interval);
  }
}

export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
}

/** Never rejects for an exit code. */
export function run(command: string, args: string[], input?: string): Promise<Ran> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { maxBuffer: 256 * 1024 ** 2 }, (error, stdout, stderr) => {
      if (error && typeof error.code !== 'number') reject(error);
      else resolve({ code: error ? Number(error.code) : 0, stdout, stderr });
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

export async function succeed(command: string, args: string[], input?: string): Promise<string> {
  const { code, stdout, stderr } = await run(command, args, input);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited ${code}: ${stderr}`);
  return stdout;
}

export const kubectl = (...args: string[]) => succeed('kubectl', args);

/** What the operator has written for one model so far, from the API server's own audit log. */
export function operatorWrites(model: string): string[] {
  const lines = readFileSync(process.env.HOOKLINE_AUDIT_LOG ?? '', 'utf8').split('\n');
  return lines
    .filter((line) => line.endsWith('}') && line.includes(model) && line.includes('hookline-operator'))
    .map((line) => JSON.parse(line))
    .filter(({ stage, objectRef: { namespace, name = '' } = {} }) => {
      return stage === 'ResponseComplete' && (namespace === model || name.split(/[.:]/).includes(model));
    })
    .map(
      ({ verb, objectRef: { resource, subresource, name } }) =>
        `${verb} ${resource}${subresource ? `/${subresource}` : ''} ${name}`,
    );
}
