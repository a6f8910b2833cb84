import { formatEndpoint } from '../../../api/endpoint.ts';
import { own } from '../../../api/records.ts';
import type { Relation } from '../../../api/relation.ts';
import { relations } from '../../../kube/resources.ts';
import { removeAll, withRemoval } from '../../cluster/removal.ts';
import type { Session } from '../../cluster/session.ts';
import { relate, relates } from '../../operations/integrate.ts';
import { UsageError } from '../flags.ts';
import { parseOffer } from '../names.ts';
import { consumedBy, type Offer } from '../offers.ts';
import { type ForceOptions, forcing } from '../removal.ts';
import { modelOf, type Options, openModel, promptly } from '../session.ts';
import { consumeOffer, requireOffer } from './offers.ts';

function endOf({ model, app, endpoints, name }: Offer, endpoint: string | undefined): string {
  if (endpoint && !endpoints.includes(endpoint)) {
    throw new Error(`offer "${name}" has no endpoint ${JSON.stringify(endpoint)}; it has ${endpoints.join(', ')}`);
  }
  const only = endpoints.length === 1 ? endpoints[0] : undefined;
  return formatEndpoint({ model, application: app.metadata.name, endpoint: endpoint ?? only }, '');
}

/** An end as a Relation has it. The name of a consumed offer becomes `MODEL/APPLICATION`. */
async function resolveEnd(session: Session, text: string): Promise<string> {
  const [name = '', endpoint] = text.split(':');
  if (name.includes('/')) throw new UsageError(`${JSON.stringify(text)} is no endpoint: write APPLICATION[:ENDPOINT]`);
  const address = own(consumedBy(await modelOf(session)), name);
  return address ? endOf(await requireOffer(session, address), endpoint) : text;
}

/** An offer's address may stand for an end, and is then consumed. */
async function consumeEnd(session: Session, text: string): Promise<string> {
  const address = parseOffer(text);
  return address
    ? endOf(await consumeOffer(session, address, address.name), address.endpoint)
    : resolveEnd(session, text);
}

async function relationsBetween({ kube, namespace }: Session, ends: string[]): Promise<Relation[]> {
  return (await kube.list(relations, { namespace })).filter((relation) => relates(relation, ends, namespace));
}

/** Gives false if they are related already. */
export async function addRelation(session: Session, texts: string[]): Promise<boolean> {
  const ends = await Promise.all(texts.map((text) => consumeEnd(session, text)));
  const [existing] = await relationsBetween(session, ends);
  if (existing?.metadata.deletionTimestamp) {
    throw new Error(
      `cannot add relation "${texts.join(' ')}": relation is dying, but not yet removed (already exists)`,
    );
  }
  if (!existing) await relate(session, ends, promptly);
  return !existing;
}

export async function integrate(options: Options, ...texts: string[]): Promise<void> {
  if (await addRelation(await openModel(options), texts)) return;
  throw new Error(`cannot add relation "${texts.join(' ')}": relation already exists`);
}

async function chosenRelations(session: Session, first: string, second: string | undefined): Promise<Relation[]> {
  if (second !== undefined)
    return relationsBetween(session, await Promise.all([first, second].map((text) => resolveEnd(session, text))));
  if (!/^\d+$/.test(first)) throw new UsageError("give a relation's id, or its two ends");
  const all = await session.kube.list(relations, { namespace: session.namespace });
  return all.filter(({ status }) => status?.id === Number(first));
}

export async function removeRelation(
  options: Options & ForceOptions,
  first: string,
  second: string | undefined,
): Promise<void> {
  const removal = forcing(options);
  const session = await openModel(options);
  const [relation, another] = await chosenRelations(session, first, second);
  const asked = [first, second].filter(Boolean).join(' ');
  if (!relation) throw new Error(`relation "${asked}" not found`);
  if (another)
    throw new Error(`ambiguous relation: "${asked}" fits several; name the endpoints, as APPLICATION:ENDPOINT`);
  await removeAll(session, { targets: [withRemoval(relations, relation, removal)], dependents: [] }, { detach: true });
}
