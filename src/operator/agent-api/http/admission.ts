/** Answers the API server's calls to the webhooks. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import { sha256 } from '../../../api/digest.ts';
import { HttpError } from '../../../api/http-error.ts';
import { labelPatch } from '../../../workload/creations/labelling.ts';
import type { Operator } from '../../context.ts';
import { answerInspection, inspectionRequest } from '../../inspections/answer.ts';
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

const allowing = (patch: object[]) => ({
  allowed: true,
  patchType: 'JSONPatch',
  patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
});

function send(reply: ServerResponse, response: object): void {
  reply
    .writeHead(200, { 'content-type': 'application/json' })
    .end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
}

/** The labelling webhook allows every write, and reads no state. */
export async function answerAdmission(
  incoming: IncomingMessage,
  reply: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const { request } = parseBody(review, await readBody(incoming, declaredSize(incoming), signal));
  send(reply, { uid: request.uid, ...allowing(labelPatch(request)) });
}

const inspectionReview = z.object({ request: inspectionRequest });

/** The webhook is called before the API server checks an object's size, and a real Inspection is small. */
const inspectionBytes = 256 * 1024;

export async function admitInspection(
  op: Operator,
  incoming: IncomingMessage,
  reply: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const body = await readBody(incoming, declaredSize(incoming, inspectionBytes), signal);
  const { request } = parseBody(inspectionReview, body);
  const verdict = await answerInspection(op, request).then(
    (value) => (value === undefined ? { allowed: true } : allowing([{ op: 'add', path: '/answer', value }])),
    (error: unknown) => {
      if (!(error instanceof HttpError)) throw error;
      return { allowed: false, status: { code: error.code, message: error.message } };
    },
  );
  send(reply, { uid: request.uid, ...verdict });
}
