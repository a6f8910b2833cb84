/** Answers the API server's calls to the labelling webhook. It allows every write, and reads no state. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { sha256 } from '../../../api/digest.ts';
import { labelPatch } from '../../../workload/creations/labelling.ts';
import { declaredSize, parseBody, readBody } from './bodies.ts';
import type { KeyPair } from './certificates.ts';

/** The API server shows no credentials. A path that only it is told keeps others from having their bodies parsed. */
export const admissionPath = (authority: KeyPair): string => `/created-by/${sha256(`webhook ${authority.key}`)}`;

const labelled = z
  .object({ metadata: z.object({ labels: z.record(z.string(), z.string()).optional() }).optional() })
  .nullable();

const review = z.object({
  request: z.object({
    uid: z.string(),
    userInfo: z.object({ username: z.string() }),
    object: labelled,
    oldObject: labelled.optional(),
  }),
});

export async function answerAdmission(
  incoming: IncomingMessage,
  reply: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const { request } = parseBody(review, await readBody(incoming, declaredSize(incoming), signal));
  const patch = Buffer.from(JSON.stringify(labelPatch(request))).toString('base64');
  const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
  reply
    .writeHead(200, { 'content-type': 'application/json' })
    .end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
}
