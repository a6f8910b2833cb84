/**
 * Keeps a standby's charm cache filled from the active replica's, with the downloads that ledgers pin. So a charm
 * outlives a node that held both the active replica and the application's only pod.
 *
 *   GET /replica/copies                         → Holding[]
 *   GET /replica/copies?sha256=DIGEST&holder=H  → the bytes
 */
import { createReadStream } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { get } from 'node:https';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearsToken, sha256 } from '../../../api/digest.ts';
import { HttpError } from '../../../api/http-error.ts';
import { messageOf } from '../../../api/text.ts';
import type { Holding } from '../../../charm/sources/cache.ts';
import type { Elector } from '../../../kube/lease.ts';
import { requestMs } from '../../../protocol/limits.ts';
import type { Operator } from '../../context.ts';
import { holdingKey, holdingsOf } from '../copies.ts';
import { type KeyPair, readAuthority, serverName } from './certificates.ts';

export const replicaPath = '/replica/copies';

const everyMs = 5_000;

/** Replicas know each other by the CA's key, which only they can read. */
export const replicaToken = (authority: KeyPair): string => sha256(`replica ${authority.key}`);

function heldDownloads({ ledgers, charms }: Operator): Holding[] {
  const pinned = ledgers
    .models()
    .flatMap(({ name }) => ledgers.applicationsIn(name))
    .flatMap((app) => (app.gone ? [] : Object.values(app.revisions).flatMap((revision) => holdingsOf(app, revision))));
  return [...new Map(pinned.map((one) => [holdingKey(one), one])).values()].filter((one) => charms.holds(one));
}

export async function answerStandby(op: Operator, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (!bearsToken(request.headers.authorization, op.replicaToken))
    throw new HttpError(401, 'the token is not that of a replica');
  const query = new URLSearchParams(request.url?.split('?')[1]);
  const digest = query.get('sha256');
  if (digest === null) return void response.end(JSON.stringify(heldDownloads(op)));
  const path = op.charms.pathOf({ sha256: digest, holder: query.get('holder') ?? undefined });
  if (!path) throw new HttpError(404, 'not found');
  await pipeline(createReadStream(path), response);
}

function ask(address: string, authority: KeyPair, wanted: Holding | undefined): Promise<IncomingMessage> {
  const url = `https://${address}${replicaPath}?${new URLSearchParams({ ...wanted })}`;
  const headers = { authorization: `Bearer ${replicaToken(authority)}` };
  const options = { ca: authority.cert, servername: serverName, headers, signal: AbortSignal.timeout(requestMs) };
  return new Promise((resolve, reject) => {
    get(url, options, (response) => {
      if (response.statusCode === 200) resolve(response);
      else reject(new Error(`it answered ${response.resume().statusCode}`));
    }).on('error', reject);
  });
}

/** Gives the keys of all that is listed. Those in `copied` are passed over, so a cache that is full comes to rest. */
async function copyListed(
  op: Operator,
  address: string,
  authority: KeyPair,
  copied: Set<string>,
): Promise<Set<string>> {
  const listed = (await json(await ask(address, authority, undefined))) as Holding[];
  for (const holding of listed) {
    if (copied.has(holdingKey(holding)) || op.charms.holds(holding)) continue;
    await op.charms.takeCopy(holding, await ask(address, authority, holding));
    op.log.info({ sha256: holding.sha256 }, 'copy taken from the active replica');
  }
  return new Set(listed.map(holdingKey));
}

/** Runs until this replica is the active one, or stops. Calls `onCaughtUp` after each whole round. Never rejects. */
export async function copyFromActive(
  op: Operator,
  elector: Elector,
  stopping: AbortSignal,
  onCaughtUp: () => void,
): Promise<void> {
  let authority: KeyPair | undefined;
  let copied = new Set<string>();
  let failures = 0;
  while (!elector.held && !stopping.aborted) {
    const address = elector.holderAddress;
    try {
      authority ??= address === undefined ? undefined : await readAuthority(op.kube, op.settings.stateNamespace);
      if (address && authority) {
        copied = await copyListed(op, address, authority, copied);
        onCaughtUp();
      }
      failures = 0;
    } catch (error) {
      // The CA may have been replaced.
      authority = undefined;
      // A try or two fail at every takeover.
      if (++failures === 12) op.log.warn({ error: messageOf(error) }, "cannot copy the active replica's charms");
    }
    await sleep(address === undefined ? everyMs / 20 : everyMs, undefined, { ref: false });
  }
}
