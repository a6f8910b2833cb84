/** Reads Models. A tenant may not, since they belong to the whole cluster, and asks the operator about their own. */
import type { Inspection } from '../../api/inspection.ts';
import { parseJson } from '../../api/json.ts';
import type { Model } from '../../api/model.ts';
import { inspectionAudience } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { ApiError, hasCode, ifAllowed } from '../../kube/errors.ts';
import { inspections, models } from '../../kube/resources.ts';
import type { Disclosure } from '../../views/disclosure/disclosure.ts';

/** Throws a 403 if the caller may not ask that, a 501 if the installation is too old, and a 503 if no operator answers. */
export async function inspect(kube: Kube, model: string, spec: Omit<Inspection['spec'], 'token'>): Promise<Disclosure> {
  const isOfValues = spec.of === 'Values';
  const cannot = `cannot read the ${isOfValues ? 'databags and secrets' : 'state'} of model ${model}`;
  // Without a token the operator still says which right is missing.
  const account = { namespace: model, name: 'default' };
  const token = isOfValues ? await ifAllowed(kube.requestToken(account, inspectionAudience)) : undefined;
  const inspection = { metadata: { namespace: model, name: 'hookline' }, spec: { ...spec, token } };
  const { answer } = await kube.tryCreating(inspections, inspection).catch(async (error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    // RBAC refuses a kind that does not exist as it does any other, and then no role would help.
    if (hasCode(error, 403, 404) && !(await kube.hasKind(inspections))) {
      const fix = 'have an administrator upgrade it, with its CRDs';
      throw new ApiError(
        501,
        'NotImplemented',
        `${cannot}: this cluster's Hookline is older than this command; ${fix}`,
      );
    }
    // There is no such namespace. Only somebody with a role in all of them gets this far.
    if (error.code === 404) return { answer: '{}' };
    throw new ApiError(error.code, error.reason, `${cannot}: ${error.message.replace(/^.*?(?=User ")/, '')}`);
  });
  if (answer !== undefined) return parseJson(answer);
  const fix =
    'have an administrator check that it runs, is up to date, and can be reached by the API server on port 8443';
  throw new ApiError(503, 'ServiceUnavailable', `${cannot}: its operator did not answer; ${fix}`);
}

/** Gives undefined in place of what `inspect` throws. For what only adds detail. */
export const ifAnswered = <T>(answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (hasCode(error, 403, 501, 503)) return undefined;
    throw error;
  });

/** Undefined if there is none. */
export function getModel(kube: Kube, name: string): Promise<Model | undefined> {
  return kube.get(models, { name }).catch(async (error: unknown) => {
    if (!hasCode(error, 403)) throw error;
    return (await inspect(kube, name, { of: 'Model' })).model;
  });
}

/** Undefined if the caller cannot tell whether there is one. */
export const findModel = (kube: Kube, name: string): Promise<{ model: Model | undefined } | undefined> =>
  ifAnswered(getModel(kube, name).then((model) => ({ model })));

/** Kubernetes cannot list the namespaces that somebody has rights in, so for a tenant it tries the kubeconfig's. */
export async function visibleModels({ kube, namespace }: { kube: Kube; namespace: string }): Promise<Model[]> {
  const all = await ifAllowed(kube.list(models));
  if (all) return all;
  const names = new Set([namespace, ...kube.contextNamespaces]);
  const found = await Promise.all([...names].map((name) => findModel(kube, name)));
  return found.flatMap((one) => one?.model ?? []);
}
