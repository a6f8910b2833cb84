import { parseEndpoint } from '../../api/endpoint.ts';
import type { Relation } from '../../api/relation.ts';
import { applications, relations } from '../../kube/resources.ts';
import { makeChange, manifestOf, printDryRun, type WriteOptions } from '../cluster/change.ts';
import { find, namespaceOf, openSession } from '../cluster/session.ts';
import { nameFrom } from '../manifests/object-name.ts';
import { requireValid } from '../manifests/schemas.ts';

/** In either order; an end that names no endpoint fits any. */
function relates({ spec, status }: Relation, wanted: string[], home: string): boolean {
  const fits = (text: string, end = '') => {
    const [asked, has] = [parseEndpoint(text, home), parseEndpoint(end, home)];
    const isSame = asked.model === has.model && asked.application === has.application;
    return isSame && (!asked.endpoint || asked.endpoint === has.endpoint);
  };
  const ends = spec.external ? [] : (status?.endpoints ?? spec.endpoints);
  return [ends, ends.toReversed()].some((order) => wanted.every((text, index) => fits(text, order[index])));
}

export async function integrate(options: WriteOptions & { name?: string }, ...endpoints: string[]): Promise<void> {
  const namespace = await namespaceOf(options);
  const after = { metadata: { name: options.name ?? nameFrom(endpoints), namespace }, spec: { endpoints } };
  if (options.dryRun) return printDryRun({ resource: relations, before: undefined, after }, options);

  requireValid(manifestOf(relations, after));
  const session = await openSession(options);
  // The operator would wait for a missing application for ever, but here it is most likely a slip of the keyboard.
  for (const { model, application } of endpoints.map((text) => parseEndpoint(text, namespace))) {
    if (model === namespace) await find(session, applications, application);
  }
  const existing = await session.kube.list(relations, { namespace });
  const before = existing.find((relation) => relates(relation, endpoints, namespace));
  if (!before && existing.some(({ metadata }) => metadata.name === after.metadata.name)) {
    throw new Error(`relation/${after.metadata.name} already relates other endpoints: choose another --name`);
  }
  await makeChange(session, { resource: relations, before, after: before ?? after }, options);
}
