/** Where charms may come from. Each function gives the reason for a refusal, or undefined if there is none. */
import { BlockList, isIP } from 'node:net';
import { excerpt, listOf } from '../quote.ts';
import { canonicalRegistry, splitImage } from './mirrors.ts';

export interface Policy {
  /** `files`, `upload`, `charmhub`, and prefixes of URLs and of `oci://` references. Empty allows everything. */
  allow: string[];
  allowLinkLocal?: boolean | undefined;
}

export function refuseInline(kind: 'files' | 'upload', allow: string[]): string | undefined {
  return allow.length === 0 || allow.includes(kind) ? undefined : notListed(`the source "${kind}"`, allow);
}

export function refuseUrl(url: URL, allow: string[]): string | undefined {
  // Hidden forms of `..`. A server that decodes them, or drops path parameters, would step out of an allowed prefix.
  const disguised = /(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|$)/i.test(url.pathname);
  const allows = (entry: string) => {
    const prefix = URL.parse(entry);
    if (!prefix || prefix.protocol !== url.protocol || prefix.host !== url.host) return false;
    return prefix.pathname === '/' || (!disguised && isUnder(url.pathname, prefix.pathname));
  };
  return allow.length === 0 || allow.some(allows) ? undefined : notListed('its address', allow);
}

/** The entry `charmhub` stands for the configured service only; any other must be listed by its URL. */
export function refuseCharmhub(service: URL, configured: string, allow: string[]): string | undefined {
  const isConfigured = withoutSlash(service.href) === withoutSlash(URL.parse(configured)?.href ?? '');
  if (isConfigured && allow.includes('charmhub')) return undefined;
  return refuseUrl(service, allow) && notListed(isConfigured ? 'Charmhub' : 'that Charmhub service', allow);
}

/** `repository` has no tag or digest, and is judged as the user wrote it, before any mirror. */
export function refuseRepository(repository: string, allow: string[]): string | undefined {
  const { registry, rest } = splitImage(repository);
  const allows = (entry: string) => {
    const [, host, path = ''] = /^oci:\/\/([^/]+)(.*)$/.exec(entry) ?? [];
    return host !== undefined && canonicalRegistry(host) === registry && isUnder(`/${rest}`, path);
  };
  return allow.length === 0 || allow.some(allows) ? undefined : notListed('its repository', allow);
}

const nodeOnly = new BlockList();
nodeOnly.addSubnet('169.254.0.0', 16); // Also matches when mapped into IPv6.
nodeOnly.addSubnet('64:ff9b::a9fe:0', 112, 'ipv6'); // The same, through NAT64.
nodeOnly.addSubnet('fe80::', 10, 'ipv6');
nodeOnly.addSubnet('fd00:ec2::', 32, 'ipv6'); // AWS
nodeOnly.addAddress('fd20:ce::254', 'ipv6'); // Google Cloud
nodeOnly.addAddress('100.100.100.200'); // Alibaba Cloud
nodeOnly.addAddress('168.63.129.16'); // Azure
nodeOnly.addAddress('192.0.0.192'); // Oracle Cloud

/** Host names of cloud metadata services. Behind a proxy, which does the resolving, there is no address to check. */
const metadataNames = new Set([
  'metadata',
  'metadata.google.internal',
  'metadata.goog',
  'instance-data',
  'instance-data.ec2.internal',
]);

/**
 * Keeps a spec from pointing the operator at the cloud's metadata service. `host` is a parsed URL's hostname, in which
 * every spelling of an address has become the usual one, or an address that a name resolved to.
 */
function refuseHost(host: string, policy: Pick<Policy, 'allowLinkLocal'>): string | undefined {
  if (policy.allowLinkLocal) return undefined;
  const bare = host.toLowerCase().replace(/^\[|\]$|%.*$|\.$/g, '');
  const family = isIP(bare);
  const refused = family === 0 ? metadataNames.has(bare) : nodeOnly.check(bare, family === 6 ? 'ipv6' : 'ipv4');
  if (!refused) return undefined;
  return `${excerpt(host)} is a link-local or cloud metadata address; an administrator can permit these with sources.allowLinkLocal`;
}

/** One such address among a name's is enough, since any of them may be the one that is dialled. */
export function refuseResolved(
  addresses: readonly string[],
  policy: Pick<Policy, 'allowLinkLocal'>,
): string | undefined {
  return addresses.map((address) => refuseHost(address, policy)).find(Boolean);
}

/** Applies to every request: the first, and each one that a server sends us on to. */
export function refuseRequest(url: URL, policy: Pick<Policy, 'allowLinkLocal'>): string | undefined {
  if (url.protocol !== 'https:' && url.protocol !== 'http:') return 'the address must start with https:// or http://';
  if (url.username || url.password)
    return 'the address holds credentials; put them in the Secret that secretName names';
  return refuseHost(url.hostname, policy);
}

function notListed(what: string, allow: string[]): string {
  return `${what} is not allowed on this cluster, which permits ${listOf(allow)}; an administrator can add it to sources.allow`;
}

const withoutSlash = (path: string): string => path.replace(/\/$/, '');

const isUnder = (path: string, prefix: string): boolean => `${path}/`.startsWith(`${withoutSlash(prefix)}/`);
