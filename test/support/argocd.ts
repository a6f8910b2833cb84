// The health checks that Hookline ships for Argo CD, run by a real Lua interpreter.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LuaFactory, LuaLibraries } from 'wasmoon';
import { parse } from 'yaml';
import type { KubeObject } from '../../src/api/kubernetes.ts';

export interface Health {
  status: 'Healthy' | 'Progressing' | 'Degraded' | 'Suspended';
  message: string;
}

const settings = join(import.meta.dirname, '../../examples/gitops/argocd/argocd-cm.yaml');
export const healthChecks: Record<string, string> = parse(readFileSync(settings, 'utf8')).data;

const factory = new LuaFactory();

/** As Argo CD does it: the object is the global `obj`, and there is no string library. */
export async function healthOf(object: KubeObject): Promise<Health> {
  const script = healthChecks[`resource.customizations.health.${object.apiVersion?.split('/')[0]}_${object.kind}`];
  if (!script) throw new Error(`there is no health check for ${object.kind}`);
  const lua = await factory.createEngine({ openStandardLibs: false, enableProxy: false });
  try {
    lua.global.loadLibrary(LuaLibraries.Base);
    lua.global.set('obj', JSON.parse(JSON.stringify(object, (_, value) => value ?? undefined)));
    return lua.doStringSync(script);
  } finally {
    lua.global.close();
  }
}
