/**
 * Fits a pod's requests and limits to its namespace. No fixed numbers would do: a quota refuses a container that has
 * none, and a LimitRange one whose numbers are outside its own. So this sets only what the namespace demands, and
 * neither the spec nor a LimitRange gives. It never limits a workload, as only its user knows what a database needs.
 */
import type { Container, LimitRange, PodTemplate, ResourceQuota } from '../../api/kubernetes.ts';
import { formatSize, quantityOf } from '../../api/quantities.ts';

export interface ResourceRules {
  quotas: ResourceQuota[];
  limitRanges: LimitRange[];
}

const resources = ['cpu', 'memory'] as const;
type Resource = (typeof resources)[number];

/** In millicores or bytes. */
interface Amounts {
  request?: number;
  limit?: number;
}

/** What to choose where there is a choice. */
const usual: Record<Resource, Required<Amounts>> = {
  cpu: { request: 10, limit: 500 },
  memory: { request: 64 * 1024 ** 2, limit: 1024 ** 3 },
};

/** As the API server would write it, or it would look like drift. */
function format(resource: Resource, amount: number): string {
  if (resource === 'memory') return formatSize(amount);
  return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
}

function amountOf(list: Record<string, string> | undefined, resource: Resource): number | undefined {
  const text = list?.[resource];
  return text === undefined ? undefined : Math.round(quantityOf(String(text)) * (resource === 'cpu' ? 1000 : 1));
}

const amountsOf = ({ resources: given }: Container, resource: Resource): Amounts => ({
  request: amountOf(given?.requests, resource),
  limit: amountOf(given?.limits, resource),
});

/** A quota of any other scope does not count these pods, or would do so only once they had a request. */
function mayCount({ spec }: ResourceQuota): boolean {
  const selected = (spec?.scopeSelector?.matchExpressions ?? []).map(({ scopeName }) => scopeName);
  return [...(spec?.scopes ?? []), ...selected].every((scope) => ['NotTerminating', 'PriorityClass'].includes(scope));
}

/** What a namespace asks for one resource, and what its LimitRanges would fill in. */
function demandsOn(resource: Resource, { quotas, limitRanges }: ResourceRules) {
  const counted = quotas.filter(mayCount).flatMap(({ spec }) => Object.keys(spec?.hard ?? {}));
  const items = limitRanges.flatMap(({ spec }) => spec?.limits ?? []);
  // The client's type has `_default` where the API has `default`.
  const all = (type: 'Container' | 'Pod', field: string) =>
    items.flatMap((item) => (item.type === type ? (amountOf(Reflect.get(item, field), resource) ?? []) : []));
  const ratios = items.flatMap(({ maxLimitRequestRatio }) => maxLimitRequestRatio?.[resource] ?? []).map(quantityOf);
  return {
    needsLimit: counted.includes(`limits.${resource}`) || ratios.length > 0,
    needsRequest: counted.includes(`requests.${resource}`) || counted.includes(resource),
    // The API server makes defaults of a container's minimum and maximum, so those need no reading.
    defaults: { request: all('Container', 'defaultRequest')[0], limit: all('Container', 'default')[0] },
    ratio: Math.min(...ratios),
    perPod: { min: Math.max(0, ...all('Pod', 'min')), max: Math.min(...all('Pod', 'max')) },
  };
}

type Demands = ReturnType<typeof demandsOn>;

/** The amounts to add to those that the spec has `given`. With no `wanted.limit`, it adds no limit. */
function missing(given: Amounts, wanted: Amounts, { needsLimit, needsRequest, defaults, ratio }: Demands): Amounts {
  // Kubernetes takes a limit for the request too. A LimitRange with a default limit always has a default request.
  if (given.limit !== undefined || defaults.limit !== undefined) return {};
  const request = given.request ?? defaults.request;
  if (!needsLimit || wanted.limit === undefined)
    return needsRequest && request === undefined ? { request: wanted.request } : {};
  const least = request ?? wanted.request ?? 0;
  const times = Math.floor(ratio);
  if (given.request !== undefined) return { limit: Math.max(least, Math.min(wanted.limit, times * least)) };
  // The request is spelled out, or the whole limit would be reserved. It rises to meet a ratio, so the limit need not fall.
  const limit = Math.max(least, wanted.limit);
  return { request: Math.max(least, Math.ceil(limit / times)), limit };
}

function withAmounts(container: Container, resource: Resource, { request, limit }: Amounts): Container {
  let given = container.resources;
  if (request) given = { ...given, requests: { ...given?.requests, [resource]: format(resource, request) } };
  if (limit) given = { ...given, limits: { ...given?.limits, [resource]: format(resource, limit) } };
  return { ...container, resources: given };
}

/** Where a LimitRange bounds the whole pod, the charm container makes up its request and keeps within its limit. */
function forCharm(resource: Resource, workloads: Container[], demands: Demands): [Amounts, Demands] {
  const { min, max } = demands.perPod;
  const room = workloads.reduce((left, one) => left - (amountsOf(one, resource).limit ?? 0), max);
  const limit = Math.max(1, Math.min(usual[resource].limit, room));
  return [
    { request: Math.min(limit, Math.max(usual[resource].request, min)), limit },
    { ...demands, needsLimit: demands.needsLimit || max < Infinity, needsRequest: demands.needsRequest || min > 0 },
  ];
}

function fittedFor(resource: Resource, { metadata, spec }: PodTemplate, rules: ResourceRules): PodTemplate {
  const [first, ...workloads] = spec?.containers ?? [];
  if (!spec || !first) return { metadata, spec };
  const demands = demandsOn(resource, rules);
  const fitted = (container: Container, wanted: Amounts, asked = demands) =>
    withAmounts(container, resource, missing(amountsOf(container, resource), wanted, asked));
  const charm = fitted(first, ...forCharm(resource, workloads, demands));
  // A pod is charged for its init container only where that asks for more than the others, so it follows the charm's.
  const { limit = usual[resource].limit } = amountsOf(charm, resource);
  const likeCharm = { request: Math.min(limit, usual[resource].request), limit };
  const containers = [charm, ...workloads.map((one) => fitted(one, { request: usual[resource].request }))];
  const initContainers = spec.initContainers?.map((one) => fitted(one, likeCharm));
  return { metadata, spec: { ...spec, initContainers, containers } };
}

/** The template, with each container's requests and limits replaced by those given for its name. */
export function withContainerResources(
  template: PodTemplate,
  resourcesOf: (container: string) => Container['resources'],
): PodTemplate {
  const { spec } = template;
  if (!spec) return template;
  const replaced = (container: Container): Container => ({ ...container, resources: resourcesOf(container.name) });
  const [initContainers, containers] = [spec.initContainers?.map(replaced), spec.containers.map(replaced)];
  return { ...template, spec: { ...spec, initContainers, containers } };
}

/** The template, whose first container is the charm's, with what its namespace would refuse it without. */
export const withinRules = (template: PodTemplate, rules: ResourceRules): PodTemplate =>
  resources.reduce((so, resource) => fittedFor(resource, so, rules), template);
