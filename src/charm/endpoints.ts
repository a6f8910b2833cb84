import { type Charm, CharmError, type Endpoint } from './charm.ts';
import { excerpt, listOf, quote } from './quote.ts';
import { suggest } from './suggest.ts';

/** One end of a relation, whose endpoint may be left to be inferred. */
export interface Side {
  application: string;
  charm: Charm;
  endpoint?: string | undefined;
}

interface Named extends Endpoint {
  name: string;
}

/** Every application provides this endpoint without declaring it. */
const jujuInfo = 'juju-info';

export function endpointOf(charm: Charm, name: string): Endpoint | undefined {
  if (Object.hasOwn(charm.endpoints, name)) return charm.endpoints[name];
  return name === jujuInfo ? { role: 'provides', interface: jujuInfo } : undefined;
}

/** The one pair of endpoints that fits, in the order of the arguments. */
export function matchEndpoints(a: Side, b: Side): [string, string] {
  const [left, right] = [candidatesOf(a), candidatesOf(b)];
  const rightByInterface = Map.groupBy(right, (endpoint) => endpoint.interface);
  const fitting = left.flatMap((x) =>
    (rightByInterface.get(x.interface) ?? []).filter((y) => x.role !== y.role).map((y) => [x, y] as const),
  );
  const usable = fitting.filter((pair) => !pair.some((endpoint) => endpoint.containerScoped));
  const declared = usable.filter((pair) => !pair.some((endpoint) => endpoint.name === jujuInfo));
  const pairs = declared.length > 0 ? declared : usable;

  const [pair] = pairs;
  if (pair && pairs.length === 1) return [pair[0].name, pair[1].name];
  if (pair) {
    const choices = pairs.map(([x, y]) => `"${a.application}:${x.name} ${b.application}:${y.name}"`);
    throw new CharmError(
      `ambiguous relation: it could be ${listOf(choices)}; name the endpoints, as APPLICATION:ENDPOINT`,
    );
  }
  const [scoped] = fitting;
  if (scoped) throw scoped[0].containerScoped ? containerScoped(a, scoped[0].name) : containerScoped(b, scoped[1].name);
  throw new CharmError(
    `no relations found: one side must provide an interface that the other requires, but ${offers(a, left)}, and ${offers(b, right)}`,
  );
}

/** The endpoint that an external end relates to: the named one, or else the only one that the charm provides. */
export function matchExternal(side: Side): string {
  if (side.endpoint !== undefined) return namedEndpoint(side, side.endpoint).name;
  const usable = candidatesOf(side).filter((endpoint) => endpoint.name !== jujuInfo && !endpoint.containerScoped);
  const provided = usable.filter((endpoint) => endpoint.role === 'provides').map((endpoint) => endpoint.name);
  if (provided[0] !== undefined && provided.length === 1) return provided[0];
  const fix = `name one, as ${side.application}:ENDPOINT`;
  if (provided.length > 1)
    throw new CharmError(`ambiguous relation: ${side.application} provides ${listOf(provided)}; ${fix}`);
  const required =
    usable.length > 0 ? `; it requires ${listOf(usable.map((endpoint) => endpoint.name))}, so ${fix}` : '';
  throw new CharmError(`no relations found: ${side.application} provides no endpoint${required}`);
}

function candidatesOf(side: Side): Named[] {
  if (side.endpoint !== undefined) return [namedEndpoint(side, side.endpoint)];
  return [...new Set([...Object.keys(side.charm.endpoints), jujuInfo])].flatMap((name) => {
    const endpoint = endpointOf(side.charm, name);
    return endpoint && endpoint.role !== 'peers' ? [{ ...endpoint, name }] : [];
  });
}

function namedEndpoint(side: Side, name: string): Named {
  const endpoint = endpointOf(side.charm, name);
  if (!endpoint) {
    const known = Object.entries(side.charm.endpoints).flatMap(([other, { role }]) =>
      role === 'peers' ? [] : [other],
    );
    throw new CharmError(`application ${side.application} has no endpoint ${quote(name)}; ${suggest(name, known)}`);
  }
  if (endpoint.role === 'peers') {
    throw new CharmError(
      `${side.application}:${name} is a peer endpoint, whose relation is made automatically; remove this Relation or name another endpoint`,
    );
  }
  if (endpoint.containerScoped) throw containerScoped(side, name);
  return { ...endpoint, name };
}

function containerScoped(side: Side, name: string): CharmError {
  return new CharmError(
    `${side.application}:${name} has container scope, which needs a subordinate charm on a machine; use another endpoint`,
  );
}

function offers(side: Side, endpoints: Named[]): string {
  const shown = side.endpoint === undefined ? endpoints.filter((endpoint) => endpoint.name !== jujuInfo) : endpoints;
  if (shown.length === 0) return `${side.application} has no endpoints to relate`;
  return listOf(
    shown.map(({ name, role, interface: spoken }) => `${side.application}:${name} ${role} ${excerpt(spoken)}`),
  );
}
