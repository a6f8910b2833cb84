/** The API server answered with a failure. The message is the server's own words. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly code: number;
  readonly reason: string;

  constructor(code: number, reason: string, message: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

/** The API server gave no whole answer. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
  /** False only when the request surely did not reach the server. */
  readonly sent: boolean;

  constructor(message: string, sent: boolean, options?: ErrorOptions) {
    super(message, options);
    this.sent = sent;
  }
}

export function isNotFound(error: unknown): boolean {
  return hasCode(error, 404);
}

export function isConflict(error: unknown): boolean {
  return hasCode(error, 409);
}

/** The server understood and said no, so the same request would get the same answer. */
export function isRefusal(error: unknown): boolean {
  // A server-side apply that does not fit the schema is answered with a 500.
  const isMisfit =
    error instanceof ApiError && /^failed to (create typed patch|convert new) object/.test(error.message);
  return isMisfit || hasCode(error, 400, 403, 422);
}

/** A write that failed this way may have been stored all the same. */
export function isFateUnknown(error: unknown): boolean {
  return error instanceof ConnectionError ? error.sent : error instanceof ApiError && error.code >= 500;
}

/** Gives undefined when RBAC forbids the request. For what only adds detail: a tenant may not read volumes, for example. */
export function ifAllowed<T>(answer: Promise<T>): Promise<T | undefined> {
  return answer.catch((error: unknown) => {
    if (hasCode(error, 403)) return undefined;
    throw error;
  });
}

export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}
