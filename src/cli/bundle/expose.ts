/** Juju keeps how to expose an application among its options, beside the charm's. This reads them as `spec.expose`. */
import { type Expose, exposeTypes } from '../../api/expose.ts';
import { assignments } from '../arguments/assignments.ts';
import { withoutNulls } from '../manifests/merge-patch.ts';

/** The settings that have a counterpart, with what each means here. */
export const exposeSettings = {
  'juju-external-hostname': 'the host of the Ingress that expose makes',
  'juju-application-path': "the Ingress's path prefix",
  'kubernetes-ingress-class': "the Ingress's class",
  'kubernetes-service-type': 'LoadBalancer or NodePort, for expose to make such a Service and no Ingress',
  'kubernetes-service-annotations': "that Service's annotations, as KEY=VALUE with spaces between",
  'kubernetes-service-loadbalancer-sourceranges': 'the CIDRs that may reach the load balancer, with commas between',
};

export type ExposeSettings = { [Name in keyof typeof exposeSettings]?: string };

export const isExposeSetting = (name: string): name is keyof ExposeSettings => Object.hasOwn(exposeSettings, name);

/** Juju's other settings of this kind. Annotations do their work here. */
export const isUnsupportedSetting = (name: string): boolean =>
  /^kubernetes-(ingress-(allow-http|ssl-passthrough|ssl-redirect)|service-(external-ips|externalname|loadbalancer-ip|target-port))$/.test(
    name,
  );

const listIn = (text = ''): string[] => text.split(/[\s,]+/).filter(Boolean);

/** Undefined if they let everybody in. */
export const rangesOf = (cidrs: string[]): string[] | undefined =>
  cidrs.length === 0 || cidrs.includes('0.0.0.0/0') ? undefined : cidrs;

function serviceTypeIn({ 'kubernetes-service-type': written = '' }: ExposeSettings): Expose['type'] | undefined {
  if (/^(|cluster|clusterip)$/i.test(written)) return undefined;
  const type = exposeTypes.find((one) => one !== 'Ingress' && one.toLowerCase() === written.toLowerCase());
  if (type) return type;
  throw new Error(`kubernetes-service-type is ${JSON.stringify(written)}: write LoadBalancer, NodePort or ClusterIP`);
}

/**
 * Undefined if the settings name neither a Service type nor a host. `cidrs` are those of the expose request itself.
 * Throws if they cannot be enforced, as the application would be open to more than was asked.
 */
export function exposeFrom(settings: ExposeSettings, cidrs: string[] = []): Expose | undefined {
  const host = settings['juju-external-hostname'];
  const type = serviceTypeIn(settings) ?? (host ? 'Ingress' : undefined);
  if (!type) return undefined;
  const ranges = cidrs.length > 0 ? cidrs : listIn(settings['kubernetes-service-loadbalancer-sourceranges']);
  const sourceRanges = rangesOf(ranges);
  if (sourceRanges && type !== 'LoadBalancer')
    throw new Error('only a load balancer can be limited to CIDRs: set kubernetes-service-type=LoadBalancer');
  if (type === 'Ingress') {
    const { 'juju-application-path': path, 'kubernetes-ingress-class': className } = settings;
    return withoutNulls({ type, host, path: path?.replace(/^\/?/, '/'), className: className || undefined });
  }
  const pairs = assignments(settings['kubernetes-service-annotations']?.split(/\s+/).filter(Boolean), 'KEY=VALUE');
  return withoutNulls({ type, sourceRanges, annotations: pairs.length > 0 ? Object.fromEntries(pairs) : undefined });
}
