import { z } from 'zod';
import { withoutBom } from '../../api/text.ts';
import { CharmError } from '../charm.ts';
import { canonicalRegistry } from './mirrors.ts';

export interface Credentials {
  /** `Authorization` headers, by host. The one under `*` is for whichever host the spec names. */
  readonly byHost: ReadonlyMap<string, string>;
}

const dockerConfig = z.object({
  auths: z.record(
    z.string(),
    z.object({
      auth: z.string().optional(),
      username: z.string().optional(),
      password: z.string().optional(),
      registrytoken: z.string().optional(),
    }),
  ),
});

/** From a Secret's decoded keys: `username` and `password`, or `token`, or `.dockerconfigjson`. */
export function credentialsFrom(secretData: Record<string, string>): Credentials {
  const { username, password, token, '.dockerconfigjson': config } = secretData;
  if (config !== undefined) return { byHost: fromDockerConfig(config) };
  const secret = password ?? token;
  if (username !== undefined && secret !== undefined) {
    return { byHost: new Map([['*', basic(`${withoutNewline(username)}:${withoutNewline(secret)}`)]]) };
  }
  if (token !== undefined) return { byHost: new Map([['*', bearer(token)]]) };
  throw new CharmError(
    'the credentials Secret must have the keys username and password, or token, or .dockerconfigjson',
  );
}

export function authorizationFor(credentials: Credentials | undefined, host: string): string | undefined {
  return credentials?.byHost.get(canonicalRegistry(host)) ?? credentials?.byHost.get('*');
}

export function bearer(token: string): string {
  if (!/^[!-~]+$/.test(token.trim()))
    throw new CharmError('the token must be one line of ASCII, with no spaces and no "Bearer" before it');
  return `Bearer ${token.trim()}`;
}

function fromDockerConfig(text: string): Map<string, string> {
  let auths: z.output<typeof dockerConfig>['auths'];
  try {
    ({ auths } = dockerConfig.parse(JSON.parse(text.trim())));
  } catch {
    // No cause: the parser's message quotes the text.
    throw new CharmError(
      '.dockerconfigjson in the credentials Secret must be JSON with "auths"; make it with `kubectl create secret docker-registry`',
    );
  }
  const byHost = new Map<string, string>();
  for (const [address, { auth, username, password, registrytoken }] of Object.entries(auths)) {
    const host = canonicalRegistry(address.replace(/^https?:\/\//, '').split('/')[0] ?? '');
    if (registrytoken) byHost.set(host, bearer(registrytoken));
    else if (username && password) byHost.set(host, basic(`${username}:${password}`));
    else if (auth) byHost.set(host, basic(withoutNewline(Buffer.from(auth, 'base64').toString())));
  }
  return byHost;
}

const basic = (pair: string): string => `Basic ${Buffer.from(pair).toString('base64')}`;

/** `echo` and editors end a file with a newline, which `kubectl create secret --from-file` keeps. */
const withoutNewline = (text: string): string => withoutBom(text).replace(/\r?\n$/, '');
