/** How objects are named and ordered for people. */
import type { KubeObject } from '../api/kubernetes.ts';
import { splitUnit, unitName } from '../api/names.ts';

/** `web/0` for the Unit or the pod `web-0`. */
export function jujuName({ metadata: { name } }: KubeObject): string {
  const unit = splitUnit(name);
  return unit ? unitName(unit.application, unit.number) : name;
}

/** Sorts `web-2` before `web-10`. */
export const byName = (a: KubeObject, b: KubeObject): number =>
  a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true });
