/** Checks `spec.expose` against its Model's limits, and against what the API server would refuse. */
import { isIP } from 'node:net';
import { type Expose, type ExposeType, exposeTypes } from '../../api/expose.ts';
import type { Model } from '../../api/model.ts';
import { Refusal } from '../../api/verdict.ts';
import { annotationsFault, qualifiedName } from './annotations.ts';

/** By default a Model allows what its charms could do themselves. Any charm may patch its Service's type. */
const allowedTypes = ({ allowExpose, allowTrust }: Model['spec']): ExposeType[] =>
  allowExpose ?? exposeTypes.filter((type) => type !== 'Ingress' || allowTrust !== 'None');

const isUnder = (host: string, pattern: string): boolean =>
  pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern;

/** Why the Model does not allow this, if it does not. */
export function exposeForbidden({ type, host }: Expose, model: Model['spec']): string | undefined {
  if (!allowedTypes(model).includes(type))
    return `expose type ${type} is not in the Model's allowExpose: choose another, or have an administrator add it`;
  if (host && model.allowIngressHosts?.some((pattern) => isUnder(host, pattern)) === false)
    return `host ${host} is not in the Model's allowIngressHosts: choose another, or have an administrator add it`;
  return undefined;
}

function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/%]+)\/(0|[1-9]\d*)$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

function faultIn({ type, sourceRanges, host, path, className }: Expose): string | undefined {
  const range = sourceRanges?.find((one) => !isCidr(one));
  if (range !== undefined) return `sourceRanges has ${JSON.stringify(range)}: write a CIDR, such as 192.0.2.0/24`;
  if (host && isIP(host)) return `host is the address ${host}: write a DNS name`;
  if (path && /\/\/|\/\.\.?(\/|$)|%2f/i.test(path))
    return 'path cannot hold "//", "%2F", or a part that is "." or ".."';
  const classShape = type === 'Ingress' ? /^[a-z\d]([a-z\d.-]*[a-z\d])?$/ : qualifiedName;
  if (className && !classShape.test(className)) return `className ${JSON.stringify(className)} is not a class's name`;
  return undefined;
}

/** Throws a Refusal with the cause and the fix. */
export function checkExpose(expose: Expose, model: Model['spec']): void {
  const fault = annotationsFault(expose.annotations) ?? faultIn(expose);
  if (fault) throw new Refusal('InvalidExpose', `spec.expose.${fault}`);
  const forbidden = exposeForbidden(expose, model);
  if (forbidden) throw new Refusal('ExposeNotAllowed', forbidden);
}
