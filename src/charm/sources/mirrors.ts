/** Image references, read as container runtimes read them. Pure, so that the builders of pods can use it too. */

export const dockerHub = 'docker.io';

/** The registry's host, and the rest of the reference with Docker Hub's implied `library/` written out. */
export function splitImage(image: string): { registry: string; rest: string } {
  const [first = '', ...others] = image.split('/');
  const hasHost = others.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  const registry = hasHost ? canonicalRegistry(first) : dockerHub;
  const rest = hasHost ? others.join('/') : image;
  return { registry, rest: registry === dockerHub && !rest.includes('/') ? `library/${rest}` : rest };
}

export function canonicalRegistry(host: string): string {
  return host.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, dockerHub);
}

export function registryOf(image: string): string {
  return splitImage(image).registry;
}

/** The image with its registry replaced by that registry's mirror (a host and perhaps a path), if it has one. */
export function mirrored(image: string, mirrors: Record<string, string>): string {
  const { registry, rest } = splitImage(image);
  const mirror = Object.entries(mirrors).find(([host]) => canonicalRegistry(host) === registry)?.[1];
  return mirror ? `${mirror.replace(/^https?:\/\//, '').replace(/\/+$/, '')}/${rest}` : image;
}
