/** Whether a live object still has all that we asked for. What others have added to it is not drift. */
type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Whether a value is empty, zero or false. The API server leaves such values out of what it stores. */
const isBlank = (value: unknown): boolean =>
  !value || (typeof value === 'object' && Object.values(value).every(isBlank));

/** The lists that others may add to, with the field that identifies an item. Any other list is ours whole. */
const mergeKeys = new Map([
  ['ownerReferences', 'uid'],
  ['volumeMounts', 'mountPath'],
  ...['containers', 'initContainers', 'env', 'volumes', 'imagePullSecrets', 'ports'].map(
    (list) => [list, 'name'] as const,
  ),
]);

/** Whether `live` has everything in `wanted`. `field` is the name under which the two values were found. */
export function covers(live: unknown, wanted: unknown, field = ''): boolean {
  if (wanted === undefined) return true;
  if (live === undefined || live === null) return isBlank(wanted);
  if (isObject(wanted))
    return isObject(live) && Object.keys(wanted).every((key) => covers(live[key], wanted[key], key));
  if (!Array.isArray(wanted)) return live === wanted;
  if (!Array.isArray(live)) return false;
  const key = mergeKeys.get(field);
  if (!key) return live.length === wanted.length && wanted.every((item, index) => covers(live[index], item));
  return wanted.every((item) => live.some((other) => other[key] === item[key] && covers(other, item)));
}

/** The fields of `wanted` with their live values, so that we do not undo what a charm has patched. */
export function yielding<T>(wanted: T, live: unknown): T {
  if (!isObject(wanted) || !isObject(live)) return (wanted === undefined ? undefined : live) as T;
  return Object.fromEntries(Object.entries(wanted).map(([key, value]) => [key, yielding(value, live[key])])) as T;
}
