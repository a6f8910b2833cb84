/** Charmhub and registries, as this machine reaches them. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Secret } from '../../api/kubernetes.ts';
import { mapValues } from '../../api/records.ts';
import { CharmCache, type Credentials, credentialsFrom } from '../../charm/sources/cache.ts';
import type { SourceRequest } from '../../charm/sources/source.ts';
import { assignments } from '../arguments/assignments.ts';

export interface SourceOptions {
  charmhubUrl?: string;
  arch?: string;
  insecureRegistry?: string[];
  registryMirror?: string[];
}

export function openSources(options: SourceOptions): CharmCache & AsyncDisposable {
  const dir = mkdtempSync(join(tmpdir(), 'hookline-'));
  const sweep = () => rmSync(dir, { recursive: true, force: true });
  // Ctrl-C exits the process without running disposers.
  process.once('exit', sweep);
  const variable = (name: string) => process.env[name] || process.env[name.toUpperCase()] || undefined;
  const cache = new CharmCache({
    dir,
    policy: { allow: [] },
    architecture: options.arch ?? 'amd64',
    charmhubUrl: options.charmhubUrl ?? 'https://api.charmhub.io',
    insecureRegistries: options.insecureRegistry ?? [],
    mirrors: Object.fromEntries(assignments(options.registryMirror, 'HOST=PREFIX')),
    proxy: { http: variable('http_proxy'), https: variable('https_proxy'), noProxy: variable('no_proxy') },
  });
  return Object.assign(cache, {
    async [Symbol.asyncDispose]() {
      await cache.close();
      process.off('exit', sweep);
      sweep();
    },
  });
}

/** What `docker login` has stored in its own file. Credential helpers are not asked. */
export function dockerLogins(): Credentials | undefined {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
  try {
    return credentialsFrom({ '.dockerconfigjson': readFileSync(file, 'utf8') });
  } catch {
    return undefined;
  }
}

/** The credentials in the spec's Secret, if it could be read. Otherwise, for a registry, this machine's logins. */
export function credentialsFor(request: SourceRequest, secret: Secret | undefined): Credentials | undefined {
  if (secret) return credentialsFrom(mapValues(secret.data ?? {}, (value) => Buffer.from(value, 'base64').toString()));
  return 'oci' in request ? dockerLogins() : undefined;
}
