/** Prints a command's error as Juju does. Test suites look for its words, such as `not found` and `timed out`. */
import { CommanderError } from 'commander';
import { messageOf } from '../../api/text.ts';
import { Obstacle, type Wording } from '../cluster/obstacles.ts';
import { Interrupted } from '../cluster/waiting.ts';
import { fixFor, wording as hooklineWording } from '../terminal/failure.ts';
import { note } from '../terminal/terminal.ts';
import { UsageError } from './flags.ts';
import { controllerName, user } from './names.ts';

const wording: Wording = {
  ...hooklineWording,
  noModel: ({ model }) => `model ${controllerName()}:${user}/${model} not found`,
  notFound: ({ kind, name }) => `${kind} ${JSON.stringify(name)} not found`,
  noLedgers: (_, cause) => `${cause}: name the right one in HOOKLINE_STATE_NAMESPACE`,
  noLeader: (_, cause) => `${cause}: see \`juju status\``,
  podNotRunning: (_, cause) => `${cause}; see \`juju status\``,
  otherCharm: ({ coming }, cause) => `${cause}: use --switch to hand its volumes and secrets to ${coming}`,
  relationNameTaken: (_, cause) => `${cause}: name both endpoints, as APPLICATION:ENDPOINT`,
};

export function sentenceFor(error: unknown): string {
  if (error instanceof Obstacle) return error.worded(wording);
  if (error instanceof CommanderError) return error.message.replace(/^error: /, '');
  return [messageOf(error), fixFor(error)].filter(Boolean).join('; ');
}

/** Gives the exit code: 2 for arguments that cannot be read, and 1 for the rest. */
export function reportFailure(error: unknown): number {
  // Commander has printed the help or the version.
  if (error instanceof CommanderError && /^commander\.(help|version)/.test(error.code)) return 0;
  note(`ERROR ${sentenceFor(error)}`);
  if (error instanceof Interrupted) return 130;
  return error instanceof UsageError || error instanceof CommanderError ? 2 : 1;
}
