import { type InterruptRequest, interruptUnit } from '../operations/interrupt.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function interrupt(options: Options & InterruptRequest, name: string): Promise<void> {
  const { unit, job, outcome } = await interruptUnit(await openSession(options), name, options);
  const lines = {
    finished: `${job} ended by itself on ${unit}`,
    ended: `${job} was ended on ${unit}`,
    skipped: `${job} was ended on ${unit}, and counts as done`,
    failed: `${job} was ended on ${unit}, and has failed: see \`hookline why ${unit}\``,
  };
  say(lines[outcome]);
}
