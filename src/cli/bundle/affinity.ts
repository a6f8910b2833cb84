/** Juju's `tags` and `zones` constraints, as a pod's affinity. No I/O. */
import { unlessEmpty } from '../../api/records.ts';

type Scope = 'node' | 'pod' | 'anti-pod';

/** A label that a node, or the pods to be near to or away from, must have or lack. */
export interface Rule {
  scope: Scope;
  key: string;
  operator: 'In' | 'NotIn';
  values: string[];
}

/** In a pod's scopes this names no label to match, but the node label that says what "near" means. */
const topologyKey = 'topology-key';

const isTopology = ({ scope, key }: Rule): boolean => scope !== 'node' && key === topologyKey;

/** The `^` that negates a tag may come before its scope or after it. */
const tagPattern = /^(\^?)(?:(node|pod|anti-pod)\.)?(\^?)((?:[a-z\d.-]+\/)?[\w.-]+)=([\w./|-]*)$/;

function ruleOf(tag: string): Rule {
  const [, before, scope = 'node', after, key, values = ''] = tagPattern.exec(tag) ?? [];
  if (!key) throw new Error('write each tag as [node.|pod.|anti-pod.]LABEL=VALUE');
  return { scope: scope as Scope, key, operator: before || after ? 'NotIn' : 'In', values: values.split('|') };
}

/** Throws for tags that the API server would refuse in a pod. */
export function tagRules(tags: string): Rule[] {
  const rules = tags.split(',').map(ruleOf);
  for (const scope of ['pod', 'anti-pod']) {
    const ofScope = rules.filter((rule) => rule.scope === scope);
    const labels = ofScope.filter(isTopology).flatMap(({ values }) => values);
    if (ofScope.length > 0 && (labels.length !== 1 || !labels[0]))
      throw new Error(`give one ${scope}.${topologyKey}, such as kubernetes.io/hostname`);
  }
  return rules;
}

export const zoneRule = (zones: string): Rule => ({
  scope: 'node',
  key: 'topology.kubernetes.io/zone',
  operator: 'In',
  values: zones.split(','),
});

/** As in Juju, every rule is required and none is only preferred. */
export function affinityFor(rules: Rule[]): Record<string, unknown> | undefined {
  const byScope = Map.groupBy(rules, ({ scope }) => scope);
  const entries = [...byScope].map(([scope, ofScope]) => {
    const matchExpressions = ofScope.filter((rule) => !isTopology(rule)).map(({ scope: _, ...match }) => match);
    const required =
      scope === 'node'
        ? { nodeSelectorTerms: [{ matchExpressions }] }
        : [{ labelSelector: { matchExpressions }, topologyKey: ofScope.find(isTopology)?.values[0] }];
    const field = { node: 'nodeAffinity', pod: 'podAffinity', 'anti-pod': 'podAntiAffinity' }[scope];
    return [field, { requiredDuringSchedulingIgnoredDuringExecution: required }];
  });
  return unlessEmpty(Object.fromEntries(entries));
}
