import { abandonUnit, type ResolveRequest, resolveUnit } from '../operations/resolve.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function resolve(options: Options & ResolveRequest & { abandon?: boolean }, name: string): Promise<void> {
  if (options.abandon && options.skip) throw new Error('give --skip for one hook or --abandon for all, not both');
  if (options.abandon) return say(`${await abandonUnit(await openSession(options), name, options)} runs no more hooks`);
  const { unit, hook, outcome, nextFailure } = await resolveUnit(await openSession(options), name, options);
  if (outcome === 'failed') throw new Error(`${hook} failed again on ${unit}: see \`hookline why ${unit}\``);
  say(`${unit} ${outcome === 'skipped' ? 'skipped' : 'got past'} ${hook}${nextFailure ? `; now ${nextFailure}` : ''}`);
}
