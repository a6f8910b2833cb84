/** Errors whose fix is a flag or a command. Those differ between front ends, so each front end words the fix itself. */

/** By kind, what a front end needs to word it. */
export interface Obstacles {
  noModel: { model: string };
  notFound: { kind: string; name: string };
  noLedgers: { model: string };
  noLeader: { application: string };
  podNotRunning: { unit: string };
  hookRunning: { unit: string };
  otherCharm: { coming: string };
  channelUnread: { application: string };
  relationNameTaken: { name: string };
  storageUndecided: { subject: string };
  timedOut: { subject: string };
}

export type Wording = { [Kind in keyof Obstacles]?: (details: Obstacles[Kind], cause: string) => string };

export class Obstacle<Kind extends keyof Obstacles = keyof Obstacles> extends Error {
  override readonly name = 'Obstacle';
  readonly kind: Kind;
  readonly details: Obstacles[Kind];

  constructor(kind: Kind, cause: string, details: Obstacles[Kind], options?: ErrorOptions) {
    super(cause, options);
    this.kind = kind;
    this.details = details;
  }

  /** The whole sentence, or the cause alone if the front end has nothing to add. */
  worded(wording: Wording): string {
    return wording[this.kind]?.(this.details, this.message) ?? this.message;
  }
}

export const isObstacle = (error: unknown, kind: keyof Obstacles): error is Obstacle =>
  error instanceof Obstacle && error.kind === kind;
