import { type ResolveRequest, resolveUnit } from '../operations/resolve.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function resolve(options: Options & ResolveRequest, name: string): Promise<void> {
  const { unit, hook, outcome, nextFailure } = await resolveUnit(await openSession(options), name, options);
  if (outcome === 'failed') throw new Error(`${hook} failed again on ${unit}: see \`hookline why ${unit}\``);
  say(`${unit} ${outcome === 'skipped' ? 'skipped' : 'got past'} ${hook}${nextFailure ? `; now ${nextFailure}` : ''}`);
}
