/** Answers an Inspection. The API server has checked that the caller may create one in that namespace. */
import { z } from 'zod';
import { HttpError } from '../../api/http-error.ts';
import { inspectionSpec } from '../../api/inspection.ts';
import { toJson } from '../../api/json.ts';
import { group, inspectionAudience } from '../../api/names.ts';
import type { ApplicationKey } from '../../lifecycle/ledger/ledger.ts';
import type { Value } from '../../protocol/job.ts';
import { type Disclosure, disclose } from '../../views/disclosure/disclosure.ts';
import type { Reveal } from '../../views/disclosure/outline.ts';
import { accountName } from '../../workload/creations/labelling.ts';
import { type Operator, serves, type View } from '../context.ts';
import { isEarlierModels } from '../state/tenancy.ts';

export const inspectionRequest = z.object({
  uid: z.string(),
  namespace: z.string(),
  userInfo: z.object({
    username: z.string(),
    uid: z.string().optional(),
    groups: z.array(z.string()).default([]),
    extra: z.record(z.string(), z.array(z.string())).optional(),
  }),
  object: z.object({ spec: inspectionSpec }),
});

type InspectionRequest = z.infer<typeof inspectionRequest>;

/**
 * Values take a right of their own. They also take a token that only an editor of the namespace can get, because the
 * API server does not prove who it is: whoever may read the webhook's path could otherwise claim to be anybody.
 */
async function requireRightToValues(op: Operator, { namespace, userInfo, object }: InspectionRequest): Promise<void> {
  const { username: user, ...rest } = userInfo;
  const lacks = (verb: string, resource: string, apiGroup: string) =>
    new HttpError(
      403,
      `User "${user}" cannot ${verb} resource "${resource}" in API group "${apiGroup}" in the namespace "${namespace}"`,
    );
  const right = { verb: 'get', group, resource: 'inspections', subresource: 'values', namespace };
  if (!(await op.kube.isAllowed({ user, ...rest }, right))) throw lacks('get', 'inspections/values', group);
  const owner = await op.kube.reviewToken(object.spec.token ?? '', inspectionAudience);
  if (owner?.username !== accountName({ model: namespace, name: 'default' }))
    throw lacks('create', 'serviceaccounts/token', '');
}

function disclosureOf(view: View, name: string, reveal: Reveal): Disclosure {
  const { cluster, ledgers } = view;
  const [model, ledger] = [cluster.models.get({ name }), ledgers.model(name)];
  if (!model || !ledger || isEarlierModels(view, ledger)) return { model };
  const applications = cluster.applications.by('namespace', name);
  const secrets = cluster.readableSecrets.by('namespace', name);
  return disclose({ model, ledger, ledgers, applications, secrets, volumes: cluster.volumes.list() }, reveal);
}

/** The answer as JSON, or undefined if another installation serves the model. Throws an HttpError to refuse. */
export async function answerInspection(op: Operator, request: InspectionRequest): Promise<string | undefined> {
  const { namespace: name, object } = request;
  const { of, digest } = object.spec;
  if (!serves(op, name)) return undefined;
  if (of === 'Model') return toJson({ model: op.cluster.models.get({ name }) });
  if (of === 'Values') await requireRightToValues(op, request);

  // A model's inspections together get one pod's share of the operator's time.
  const { cpuQuota } = op.agents;
  const payer = { uid: `inspections/${name}`, model: name };
  if (cpuQuota.spentBy(payer)) throw new HttpError(429, `model ${name} has used up its share of the operator's time`);
  let wanted: [ApplicationKey, Value] | undefined;
  const reveal: Reveal = (owner, value) => {
    if (value.digest === digest) wanted = [owner, value];
    return value;
  };
  const all = cpuQuota.charge(payer, () => toJson(disclosureOf(op, name, of === 'Values' ? reveal : undefined)));
  if (digest === undefined) return all;
  if (!wanted) return toJson({});
  const [owner, value] = wanted;
  return op.values.whenMemoryAllows(owner, [value], async () => {
    const text = await op.values.text(owner, value);
    return cpuQuota.charge(payer, () => toJson({ text }));
  });
}
