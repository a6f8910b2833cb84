/** Kubernetes' structured label selectors. */
import type { LabelSelector } from '../../api/kubernetes.ts';
import { own } from '../../api/records.ts';

type Labels = Record<string, string>;
type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = own(labels, key);
  const isListed = value !== undefined && values.includes(value);
  return (
    own(
      { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined },
      operator,
    ) === true
  );
}

/** An empty selector matches everything, and a missing one nothing. */
export const selects = (selector: LabelSelector | undefined, labels: Labels = {}): boolean =>
  selector !== undefined &&
  Object.entries(selector.matchLabels ?? {}).every(([key, value]) => own(labels, key) === value) &&
  (selector.matchExpressions ?? []).every((requirement) => meets(labels, requirement));
