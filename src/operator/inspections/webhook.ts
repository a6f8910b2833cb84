/** The webhook through which the API server passes Inspections to the operator. */
import type { MutatingWebhook } from '../../api/kubernetes.ts';
import { group } from '../../api/names.ts';
import { clientConfig, type Endpoint } from '../../workload/creations/labelling.ts';

/** Below the path that only the API server is told. */
export const inspectionPath = (secretPath: string): string => `${secretPath}/inspect`;

export const inspectionWebhook = (endpoint: Endpoint): MutatingWebhook => ({
  name: `inspections.${group}`,
  clientConfig: clientConfig(endpoint),
  admissionReviewVersions: ['v1'],
  sideEffects: 'None',
  // With Fail, one installation's outage would stop the others' answers, and its error would show the secret path.
  failurePolicy: 'Ignore',
  timeoutSeconds: 10,
  rules: [{ operations: ['CREATE'], apiGroups: [group], apiVersions: ['*'], resources: ['inspections'] }],
  matchConditions: [{ name: 'unanswered', expression: 'request.dryRun && !has(object.answer)' }],
});
