import type { Application } from '../../../api/application.ts';
import type { Expose } from '../../../api/expose.ts';
import { applications } from '../../../kube/resources.ts';
import { exposeFrom, rangesOf } from '../../bundle/expose.ts';
import { applyChange } from '../../cluster/change.ts';
import { find } from '../../cluster/session.ts';
import { setExpose } from '../../operations/expose.ts';
import { exposureAfter, settingsOn } from '../exposure.ts';
import { type Options, openModel, promptly } from '../session.ts';

/** As in Juju, each call replaces the CIDRs of the one before. What was exposed without Juju's settings keeps its type. */
function exposureOf(app: Application, cidrs: string[]): Expose {
  const [now, wanted] = [app.spec.expose, exposeFrom(settingsOn(app), cidrs)];
  if (wanted) return now?.type === wanted.type ? { ...now, ...wanted, sourceRanges: wanted.sourceRanges } : wanted;
  const kept = exposureAfter(now, settingsOn(app), settingsOn(app));
  if (kept) return cidrs.length > 0 ? { ...kept, sourceRanges: rangesOf(cidrs) } : kept;
  const fix = `run \`juju config ${app.metadata.name} juju-external-hostname=HOST\`, or set kubernetes-service-type`;
  throw new Error(`cannot expose a container application without a "juju-external-hostname": ${fix}`);
}

export async function expose(options: Options & { toCidrs?: string[] }, name: string): Promise<void> {
  const session = await openModel(options);
  const before = await find(session, applications, name);
  const after = { ...before, spec: { ...before.spec, expose: exposureOf(before, options.toCidrs ?? []) } };
  await applyChange(session, { resource: applications, before, after }, promptly);
}

export async function unexpose(options: Options, name: string): Promise<void> {
  await setExpose(await openModel(options), name, undefined, promptly);
}
