/** Reads and writes HTTP bodies. A charm can send any request, so the cost of one is bounded before it is parsed. */
import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { z } from 'zod';
import { HttpError } from '../../../api/http-error.ts';
import { losesDigits, toJson, withDigits } from '../../../api/json.ts';
import { exactIntegersHeader } from '../../../protocol/job.ts';
import { counts, limits } from '../../../protocol/limits.ts';

export function declaredSize({ headers }: IncomingMessage, most: number = limits.request): number {
  const size = Number(headers['content-length']);
  if (!Number.isInteger(size)) throw new HttpError(400, 'the request needs a Content-Length');
  if (size > most) throw new HttpError(413, `the request is over the limit of ${most} bytes`);
  return size;
}

/** `signal` cuts off a body that is still arriving, so that a slow sender cannot delay a shutdown. */
export async function readBody(request: IncomingMessage, size: number, signal: AbortSignal): Promise<Buffer> {
  const body = Buffer.allocUnsafe(size);
  let filled = 0;
  const take = (chunk: Buffer) => {
    filled += chunk.copy(body, filled);
  };
  // Not `for await`, whose listeners would stay for as long as a poll is held.
  await once(request.on('data', take), 'end', { signal })
    .catch((error: Error) => {
      request.destroy();
      throw error;
    })
    .finally(() => request.off('data', take));
  return body.subarray(0, filled);
}

const [quote, backslash, comma, bracket, brace] = Buffer.from('"\\,[{');

/**
 * Counts JSON values without parsing them, since a value of two bytes can take a hundred once it is parsed. Every value
 * but the outermost follows one of `,[{`.
 */
function hasMoreValuesThan(most: number, json: Buffer): boolean {
  if (json.length <= most) return false;
  let inString = false;
  for (let at = 0, values = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === quote) inString = !inString;
    else if (inString) at += byte === backslash ? 1 : 0;
    else if ((byte === comma || byte === bracket || byte === brace) && ++values > most) return true;
  }
  return false;
}

/** Stops zod at the first error. A list of a million wrong items would otherwise make a million of them. */
const firstIssueOnly: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** Its errors reach status, so they never quote the body. */
export function parseBody<Schema extends z.ZodType>(schema: Schema, body: Buffer): z.output<Schema> {
  // A changed key is three values: the pair, the key and its text.
  if (hasMoreValuesThan(3 * counts.changedKeys + 10_000, body)) {
    throw new HttpError(413, `the request is over the limit of ${counts.changedKeys} changed keys`);
  }
  let json: unknown;
  try {
    json = JSON.parse(body.toString());
  } catch {
    throw new HttpError(400, 'the request is not JSON');
  }
  const parsed = schema.safeParse(json, firstIssueOnly);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const where = issue?.path.slice(0, 3).join('.') || 'its top';
  throw new HttpError(400, `the request is not valid at ${where}: ${issue?.message}`);
}

/** A reply as JSON. An older agent would round a large integer, so it gets the digits as a string instead. */
export function replyText(reply: unknown, headers: IncomingHttpHeaders): string {
  if (headers[exactIntegersHeader]) return toJson(reply);
  return toJson(reply, (integer) => (losesDigits(integer) ? String(integer) : withDigits(integer)));
}
