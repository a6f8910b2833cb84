/** Prints a command's error as one sentence, with the fix if one is known. */
import { messageOf } from '../../api/text.ts';
import { ApiError, ConnectionError } from '../../kube/errors.ts';
import { Obstacle, type Wording } from '../cluster/obstacles.ts';
import { whoHasTheRight } from '../cluster/rights.ts';
import { Interrupted } from '../cluster/waiting.ts';
import { note } from './terminal.ts';

export const wording: Wording = {
  noModel: ({ model }, cause) => `${cause}: choose another with -n, or create it with \`hookline add-model ${model}\``,
  noLedgers: (_, cause) => `${cause}: name the right one with --state-namespace`,
  noLeader: ({ application }, cause) => `${cause}: see \`hookline why ${application}\``,
  podNotRunning: (_, cause) => `${cause}; see \`hookline status\``,
  hookRunning: (_, cause) => `${cause}: if that hangs, use \`hookline interrupt\``,
  otherCharm: ({ coming }, cause) =>
    `${cause}: give another name, or add --switch to hand its volumes and secrets to ${coming}`,
  channelUnread: (_, cause) => `${cause}; name the one to refresh to with --revision`,
  relationNameTaken: (_, cause) => `${cause}: choose another --name`,
  storageUndecided: (_, cause) => `${cause}: add --release-storage to keep the data, or --destroy-storage to delete it`,
};

export function fixFor(error: unknown): string | undefined {
  if (error instanceof ConnectionError) return 'check that the cluster is up, or choose another with --context';
  if (!(error instanceof ApiError)) return undefined;
  if (error.code === 401) return 'the cluster does not accept your credentials, so log in again';
  if (error.code === 403) return whoHasTheRight(error.message);
  const isUnknownKind = error.code === 404 && /page not found|could not find the requested/.test(error.message);
  return isUnknownKind ? 'Hookline is not installed in this cluster, so install its Helm chart first' : undefined;
}

/** Gives the exit code. */
export function reportFailure(error: unknown): number {
  if (error instanceof Interrupted) {
    note(error.message);
    return 130;
  }
  const fix = fixFor(error);
  note(`error: ${error instanceof Obstacle ? error.worded(wording) : messageOf(error)}${fix ? `; ${fix}` : ''}`);
  return 1;
}
