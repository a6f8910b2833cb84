/**
 * Reads kubectl's last-applied annotation. `kubectl apply` rounds large integers, but the annotation has every digit.
 */
import type { Application } from './application.ts';
import { parseJson } from './json.ts';
import type { ObjectMeta } from './kubernetes.ts';

export const lastAppliedAnnotation = 'kubectl.kubernetes.io/last-applied-configuration';

function appliedConfig({ annotations }: ObjectMeta): Record<string, unknown> {
  try {
    return parseJson<Application>(annotations?.[lastAppliedAnnotation] ?? '').spec.config ?? {};
  } catch {
    // Anyone can edit the annotation, so it may not be JSON.
    return {};
  }
}

/** The options whose integer `kubectl apply` was given whole, and stored rounded. */
export function roundedByApply({ metadata, spec }: Application): string[] {
  const large = Object.entries(spec.config ?? {}).filter(([, value]) => typeof value === 'bigint');
  const applied = large.length > 0 ? appliedConfig(metadata) : {};
  return large
    .filter(([option, stored]) => {
      const given = applied[option];
      return typeof given === 'bigint' && given !== stored && String(Number(given)) === String(stored);
    })
    .map(([option]) => option);
}
