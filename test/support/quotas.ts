// A namespace's ResourceQuota and LimitRange.
import { expect } from 'vitest';
import { limitRanges, resourceQuotas } from '../../src/kube/resources.ts';
import { kube, until } from './cluster.ts';

/** A quota counts only once its controller has seen it. */
export async function enforceQuota(namespace: string, hard: object): Promise<void> {
  const metadata = { namespace, name: 'compute' };
  const { spec } = await kube.apply(resourceQuotas, { metadata, spec: { hard: { ...hard } } });
  await until(async () => expect((await kube.get(resourceQuotas, metadata))?.status?.hard).toEqual(spec?.hard));
}

export async function enforceLimits(namespace: string, ...limits: object[]): Promise<void> {
  await kube.apply(limitRanges, { metadata: { namespace, name: 'limits' }, spec: { limits: limits as never } });
}
