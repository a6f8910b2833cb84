import type { Assumption, Charm } from './charm.ts';
import { excerpt } from './quote.ts';
import { jujuVersion } from './version.ts';

/** `FEATURE`, `FEATURE >= VERSION` or `FEATURE < VERSION`. */
export const featureExpression = /^([a-z][a-z0-9-]*)(?:\s*(>=|<)\s*(\d+(?:\.\d+)*)(?:-[a-z0-9.]+)?)?$/;

/** Why the charm cannot run here, if it cannot. `kubernetes` is the server's version, such as `v1.34.1-eks-1`. */
export function unmetAssumption(charm: Charm, cluster: { kubernetes: string }): string | undefined {
  const features = new Map([
    ['juju', jujuVersion],
    ['k8s-api', cluster.kubernetes],
  ]);
  const unmet = charm.assumes.find((assumption) => !holds(assumption, features));
  if (unmet === undefined) return undefined;
  const offered = [...features].map((feature) => feature.join(' ')).join(' and ');
  return `charm ${charm.name} assumes ${excerpt(describe(unmet))}, but this cluster provides ${offered}; use a revision of the charm that supports these`;
}

function holds(assumption: Assumption, features: ReadonlyMap<string, string>): boolean {
  if (typeof assumption !== 'string') {
    const met = (part: Assumption) => holds(part, features);
    return 'anyOf' in assumption ? assumption.anyOf.some(met) : assumption.allOf.every(met);
  }
  const [, feature = '', operator, wanted = ''] = featureExpression.exec(assumption) ?? [];
  const version = features.get(feature);
  if (version === undefined) return false;
  if (!operator) return true;
  return operator === '<' ? isBefore(version, wanted) : !isBefore(version, wanted);
}

function isBefore(a: string, b: string): boolean {
  const parts = (version: string) => /\d+(\.\d+)*/.exec(version)?.[0].split('.').map(Number) ?? [];
  const [left, right] = [parts(a), parts(b)];
  const differences = [0, 1, 2].map((index) => (left[index] ?? 0) - (right[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

function describe(assumption: Assumption): string {
  if (typeof assumption === 'string') return assumption;
  const [parts, joiner] = 'anyOf' in assumption ? [assumption.anyOf, ' or '] : [assumption.allOf, ' and '];
  return `(${parts.map(describe).join(joiner)})`;
}
