/**
 * The objects that `spec.expose` asks for, and what they say. They stand beside the application's own Service and copy
 * its ports and selector. So that Service stays the charm's to patch, and to unexpose is only to delete.
 */
import type { Expose, ExposeStatus } from '../../api/expose.ts';
import type { Ingress, ObjectMeta, OwnerReference, Service, ServicePort } from '../../api/kubernetes.ts';
import { annotations, labels } from '../../api/names.ts';
import { without } from '../../api/records.ts';
import { type Verdict, waiting } from '../../api/verdict.ts';
import { metadataFor, placeholder } from './children.ts';
import { exposedName, type Identity } from './names.ts';

/** An application's exposing objects, wanted or live. */
export interface Exposure {
  service?: Service;
  ingress?: Ingress;
}

/** Keeps a Service, and so its address, while no port is open. No container has a port of that name. */
const deadEnd = { ...placeholder, targetPort: 'nowhere' };

const realPorts = (service: Service | undefined): ServicePort[] =>
  (service?.spec?.ports ?? []).filter(({ name }) => name !== placeholder.name);

function portsFor({ type, ports: listed }: Expose, own: Service): ServicePort[] {
  const open = realPorts(own).filter(({ protocol }) => type !== 'Ingress' || protocol === 'TCP');
  const entriesFor = (port: number): ServicePort[] => {
    const matching = open.filter((one) => one.port === port);
    return matching.length > 0 ? matching : [{ port, protocol: 'TCP', targetPort: port }];
  };
  const ports = [...new Set(listed ?? open.map(({ port }) => port))]
    .sort((a, b) => a - b)
    .flatMap(entriesFor)
    .map(({ port, protocol = 'TCP', targetPort, appProtocol }) => {
      return { name: `${protocol.toLowerCase()}-${port}`, port, protocol, targetPort, appProtocol };
    });
  return type === 'Ingress' ? ports.slice(0, 1) : ports;
}

/** Leaves out the name label, because a common charm library deletes every LoadBalancer Service that has it. */
function metadataOf(app: Identity, owners: OwnerReference[], notes: ObjectMeta['annotations']): ObjectMeta {
  const metadata = metadataFor(app, exposedName(app.name), owners);
  return { ...metadata, labels: without(metadata.labels ?? {}, labels.name), annotations: notes };
}

function service(app: Identity, owners: OwnerReference[], expose: Expose, spec: Service['spec']): Service {
  const kind = { apiVersion: 'v1', kind: 'Service' };
  const { type, className, sourceRanges } = expose;
  if (type === 'Ingress')
    return { ...kind, metadata: metadataOf(app, owners, undefined), spec: { ...spec, type: 'ClusterIP' } };
  const notes = { ...expose.annotations, ...(className && { [annotations.loadBalancerClass]: className }) };
  return {
    ...kind,
    metadata: metadataOf(app, owners, notes),
    spec: { ...spec, type, loadBalancerClass: className, loadBalancerSourceRanges: sourceRanges },
  };
}

function ingress(app: Identity, owners: OwnerReference[], expose: Expose, port: number): Ingress {
  const { host = '', path = '/', className, tlsSecretName } = expose;
  const backend = { service: { name: exposedName(app.name), port: { number: port } } };
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: metadataOf(app, owners, expose.annotations),
    spec: {
      ingressClassName: className,
      tls: tlsSecretName ? [{ hosts: [host], secretName: tlsSecretName }] : undefined,
      rules: [{ host, http: { paths: [{ path, pathType: 'Prefix', backend }] } }],
    },
  };
}

/** `own` is the application's live Service. Nothing is wanted until there is a first port. */
export function exposure(
  app: Identity,
  owners: OwnerReference[],
  expose: Expose,
  own: Service,
  live: Exposure,
): Exposure {
  const [first = deadEnd, ...rest] = portsFor(expose, own);
  if (first === deadEnd && !live.service) return {};
  return {
    service: service(app, owners, expose, { selector: own.spec?.selector, ports: [first, ...rest] }),
    ingress: expose.type === 'Ingress' ? ingress(app, owners, expose, first.port) : undefined,
  };
}

/**
 * Whether the live Service must go first, since `loadBalancerClass` is immutable. This compares what was asked for, as
 * a cloud's webhook may have filled the field in.
 */
export function needsNewService(live: Service, { type, className }: Expose): boolean {
  const asked = live.metadata.annotations?.[annotations.loadBalancerClass];
  const isKept = className === asked || (className !== undefined && className === live.spec?.loadBalancerClass);
  return type === 'LoadBalancer' && live.spec?.type === type && !isKept;
}

export function externalAddress(object: Service | Ingress | undefined): string | undefined {
  const [first] = object?.status?.loadBalancer?.ingress ?? [];
  return first?.ip ?? first?.hostname;
}

function urlOf({ spec }: Ingress): string {
  const [{ host = '', http = undefined } = {}] = spec?.rules ?? [];
  return `${spec?.tls?.length ? 'https' : 'http'}://${host}${http?.paths[0]?.path ?? '/'}`;
}

/** Read from the live objects alone, so it holds until they are really gone. */
export function exposureStatus({ service, ingress }: Exposure): ExposeStatus | undefined {
  const ports = realPorts(service).map(({ port, protocol = 'TCP', nodePort }) => ({ port, protocol, nodePort }));
  const type = service?.spec?.type;
  if (type === 'LoadBalancer' || type === 'NodePort') return { type, address: externalAddress(service), ports };
  const address = externalAddress(ingress);
  return ingress && { type: 'Ingress', address, url: address && urlOf(ingress), ports };
}

/** What is still missing. An Ingress's address is not waited for, because some controllers never publish one. */
export function exposureVerdict(expose: Expose | undefined, live: Exposure): Verdict | undefined {
  const going = [live.service, live.ingress].find((object) => object?.metadata.deletionTimestamp);
  if (going) return waiting('NotExposed', `waiting for the old ${going.kind} ${going.metadata.name} to go`);
  if (!expose) return undefined;
  if (realPorts(live.service).length === 0) {
    const port = expose.type === 'Ingress' ? 'TCP port' : 'port';
    return waiting('NotExposed', `nothing is exposed until the charm opens a ${port}, or spec.expose.ports names one`);
  }
  if (expose.type !== 'LoadBalancer' || externalAddress(live.service)) return undefined;
  return waiting('NotExposed', `waiting for a load balancer to give Service ${live.service?.metadata.name} an address`);
}
