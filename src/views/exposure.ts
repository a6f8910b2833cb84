import type { ExposeStatus } from '../api/expose.ts';

/** Where an application is reached from outside, in a few words. It names no address that nobody has given. */
export function exposureText({ type, address, url, ports }: ExposeStatus): string {
  if (ports.length === 0) return `${type}, no open port`;
  if (type === 'NodePort')
    return `node port ${ports.map(({ nodePort, protocol }) => `${nodePort}/${protocol.toLowerCase()}`).join(',')}`;
  if (!address) return `${type}, no address yet`;
  const host = address.includes(':') ? `[${address}]` : address;
  return url ?? `${host}:${[...new Set(ports.map(({ port }) => port))].join(',')}`;
}
