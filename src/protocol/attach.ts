/**
 * What passes between `hookline` and an agent while a person is attached to a unit. The command runs
 * `juju-exec --attach OPTIONS` in the charm container, and each side writes one JSON message on a line. Any message
 * shows that its sender is still there, and `{}` says nothing else: Kubernetes leaves a command running when its
 * connection drops, and may not notice the drop for a long time.
 */
export const attachFlag = 'attach';

export type Size = [rows: number, columns: number];

export interface AttachOptions {
  /** How long the agent may hear nothing before it takes the person for gone. */
  silenceMs: number;
  /** Run on a terminal of this size. */
  size?: Size;
  /** Run no command, but wait for hooks and actions. */
  debug?: DebugOptions;
}

export interface DebugOptions {
  /** The hooks and actions to stop at. Empty means all. */
  names: string[];
  /** Run the charm with this as `JUJU_DEBUG_AT`. Without it, a shell runs in place of the charm. */
  at?: string;
}

export interface ToAgent {
  /** In base64. More is sent only after `taken`, so that input which nobody reads cannot hold up other messages. */
  input?: string;
  inputEnded?: true;
  size?: Size;
}

export interface FromAgent {
  /** In base64. */
  stdout?: string;
  stderr?: string;
  taken?: true;
  debug?: DebugEvent;
}

export type DebugEvent =
  | { kind: 'waiting' }
  | { kind: 'holding'; name: string }
  | { kind: 'released'; name: string; exitCode?: number; cause?: string };

/** The cause of a job that was cut short because its person left. That is no fault of the charm's. */
export const personLeft = 'the person who was attached to it has left';
