import { createInterface } from 'node:readline';

/** Asks before a removal, and throws unless the answer fits. With no answer, as in a script, nothing is removed. */
export async function requireConsent(question: string, fits = (answer: string) => /^y(es)?$/i.test(answer)) {
  process.stderr.write(question);
  for await (const line of createInterface({ input: process.stdin })) {
    if (fits(line.trim())) return;
    throw new Error('aborted');
  }
  process.stderr.write('\n');
  throw new Error('aborted, as there was no answer: add --no-prompt to go on without one');
}
