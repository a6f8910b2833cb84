/**
 * Authenticates agents by their ServiceAccount tokens. A TokenReview names the pod and its UID, so a replaced pod is
 * refused.
 */
import { LRUCache } from 'lru-cache';
import { sha256 } from '../../../api/digest.ts';
import { HttpError } from '../../../api/http-error.ts';
import { splitUnit } from '../../../api/names.ts';
import { tokenAudience } from '../../../protocol/layout.ts';
import { type Operator, serves } from '../../context.ts';
import type { Caller } from '../caller.ts';
import { RateLimiter } from '../cpu-quota.ts';

/** What a token says about its pod. */
interface TokenClaims {
  namespace: string;
  pod: string;
  uid: string;
  expiresAt: number;
}

const refused = (): HttpError => new HttpError(401, 'the token is not that of a running unit');

/** Reads a token without verifying it, so that one which cannot be a unit's is refused with no TokenReview. */
function claimsOf(token: string): TokenClaims {
  try {
    const { exp, 'kubernetes.io': about } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return {
      namespace: String(about.namespace),
      pod: String(about.pod.name),
      uid: String(about.pod.uid),
      expiresAt: exp * 1000,
    };
  } catch {
    throw refused();
  }
}

export class Authenticator {
  readonly #op: Operator;
  /** By the token's digest. Whether the pod still exists is checked at every request. */
  readonly #reviews = new LRUCache<string, Promise<TokenClaims>>({ max: 20_000 });
  readonly #reviewLimit = new RateLimiter({ perSecond: 1, burst: 10 });

  constructor(op: Operator) {
    this.#op = op;
  }

  async callerOf(authorization: string | undefined): Promise<Caller> {
    const token = authorization?.replace(/^Bearer /, '').trim() ?? '';
    const digest = sha256(token);
    let review = this.#reviews.get(digest);
    if (!review) {
      const claims = claimsOf(token);
      if (!this.#reviewLimit.take(this.#callerFor(claims).uid)) throw new HttpError(429, 'too many new tokens');
      review = this.#review(token, claims);
      this.#reviews.set(digest, review);
      review.catch(() => this.#reviews.delete(digest));
    }
    return this.#callerFor(await review);
  }

  #callerFor({ namespace, pod: name, uid, expiresAt }: TokenClaims): Caller {
    const pod = this.#op.cluster.pods.get({ namespace, name });
    const unit = splitUnit(name);
    if (!unit) throw refused();
    // Not 401, which a good token also gets while the API server cannot check it. This ends the pod's running hook.
    if (pod?.metadata.uid !== uid) throw new HttpError(410, "the token's pod has been deleted, or is not seen yet");
    if (!(this.#op.now() < expiresAt) || !serves(this.#op, namespace)) throw refused();
    return { pod, uid, model: namespace, application: unit.application, unit: unit.number };
  }

  async #review(token: string, claims: TokenClaims): Promise<TokenClaims> {
    const owner = await this.#op.kube.reviewToken(token, tokenAudience);
    const account = `system:serviceaccount:${claims.namespace}:${splitUnit(claims.pod)?.application}`;
    const extra = (key: string) => owner?.extra[`authentication.kubernetes.io/${key}`]?.[0];
    if (owner?.username !== account || extra('pod-name') !== claims.pod || extra('pod-uid') !== claims.uid)
      throw refused();
    return claims;
  }
}
