/** Serves the page and its answers on loopback. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { HttpError } from '../../api/http-error.ts';
import { own } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { protectiveHeaders, requireKey, requireOwnPage } from './guards.ts';

export interface ServerOptions {
  /**
   * By default a free one, which gives the page a new origin. Whoever held a known port before could have left a script
   * in its origin, to read the key.
   */
  port?: number;
  /** The folder of the built page. */
  assets: string;
  /** By the name of the question. A parameter that is missing is empty. */
  answers: Record<string, (parameter: (name: string) => string) => Promise<unknown>>;
  /** Words an error of the cluster's, with its fix. */
  describe(error: unknown): string;
}

export interface Served extends AsyncDisposable {
  url: string;
  /** Needed for every answer. The page's own files hold no data, and need none. */
  key: string;
}

interface Reply {
  code: number;
  type: string;
  body: string | Buffer;
}

const assetTypes = { html: 'text/html', js: 'text/javascript', css: 'text/css', svg: 'image/svg+xml' };

/** Read once, so that an upgrade of the command cannot give this server a newer page. */
const readAssets = (folder: string): Map<string, Reply> =>
  new Map(
    Object.entries(assetTypes).map(([extension, type]) => [
      extension === 'html' ? '/' : `/dashboard.${extension}`,
      { code: 200, type, body: readFileSync(join(folder, `dashboard.${extension}`)) },
    ]),
  );

export async function serve({ port = 0, assets, answers, describe }: ServerOptions): Promise<Served> {
  const key = randomBytes(16).toString('hex');
  const files = readAssets(assets);

  async function replyTo({ method, headers, url = '' }: IncomingMessage): Promise<Reply> {
    requireOwnPage(method, headers);
    const [path = '', search] = url.split(/\?(.*)/s);
    const file = files.get(path);
    if (file) return file;
    const answer = path.startsWith('/api/') ? own(answers, path.slice('/api/'.length)) : undefined;
    if (!answer) throw new HttpError(404, 'there is nothing at this address');
    requireKey(key, headers);
    const query = new URLSearchParams(search);
    return { code: 200, type: 'application/json', body: JSON.stringify(await answer((name) => query.get(name) ?? '')) };
  }

  const failure = (error: unknown): Reply =>
    error instanceof HttpError
      ? { code: error.code, type: 'text/plain', body: error.message }
      : { code: 502, type: 'text/plain', body: describe(error) };

  const server = createServer(async (request, response) => {
    const { code, type, body } = await replyTo(request).catch(failure);
    response.writeHead(code, { ...protectiveHeaders, 'content-type': `${type}; charset=utf-8` }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'EADDRINUSE' ? 'it is in use, perhaps by another dashboard' : messageOf(cause);
    throw new Error(`cannot listen on port ${port}: ${why}; choose another with --port`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    key,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
