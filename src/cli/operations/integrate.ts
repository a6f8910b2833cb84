/** Relates two applications. */
import { parseEndpoint } from '../../api/endpoint.ts';
import type { Relation } from '../../api/relation.ts';
import { applications, relations } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, applyChange, type Change, manifestOf } from '../cluster/change.ts';
import { Obstacle } from '../cluster/obstacles.ts';
import { find, type Session } from '../cluster/session.ts';
import { nameFrom } from '../manifests/object-name.ts';
import { requireValid } from '../manifests/schemas.ts';

/** Whether a Relation joins the wanted ends, in either order. An end with no endpoint name matches any endpoint. */
export function relates({ spec, status }: Relation, wanted: string[], home: string): boolean {
  const fits = (text: string, end = '') => {
    const [asked, has] = [parseEndpoint(text, home), parseEndpoint(end, home)];
    const isSame = asked.model === has.model && asked.application === has.application;
    return isSame && (!asked.endpoint || asked.endpoint === has.endpoint);
  };
  const ends = spec.external ? [] : (status?.endpoints ?? spec.endpoints);
  return [ends, ends.toReversed()].some((order) => wanted.every((text, index) => fits(text, order[index])));
}

/** Needs no cluster. Throws if the name or an endpoint is not valid. */
export function prepareRelation(namespace: string, endpoints: string[], name = nameFrom(endpoints)): Change<Relation> {
  const after = { metadata: { name, namespace }, spec: { endpoints } };
  requireValid(manifestOf(relations, after));
  return { resource: relations, before: undefined, after };
}

/** If a Relation of any name already joins these ends, that one is returned unchanged. */
export async function relate(
  session: Session,
  endpoints: string[],
  options: ApplyOptions & { name?: string } = {},
): Promise<Applied<Relation>> {
  const { namespace } = session;
  const { after } = prepareRelation(namespace, endpoints, options.name);
  // The operator would wait for ever for a missing application, but in a command it is probably a typo.
  for (const { model, application } of endpoints.map((text) => parseEndpoint(text, namespace))) {
    if (model === namespace) await find(session, applications, application);
  }
  const existing = await session.kube.list(relations, { namespace });
  const before = existing.find((relation) => relates(relation, endpoints, namespace));
  if (!before && existing.some(({ metadata }) => metadata.name === after.metadata.name)) {
    const { name } = after.metadata;
    throw new Obstacle('relationNameTaken', `relation/${name} already relates other endpoints`, { name });
  }
  return applyChange(session, { resource: relations, before, after: before ?? after }, options);
}
