import { withAge } from '../../views/standing.ts';
import type { Finding } from '../../views/why.ts';
import { parseTarget } from '../arguments/target.ts';
import { findingFor } from '../operations/why.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

function lines(finding: Finding): string[] {
  const { subject, kind, charmSays, evidence = [], causes = [], next } = finding;
  const below = [
    ...evidence.map((line) => `| ${line}`),
    ...(charmSays ? [`its charm says ${charmSays}`] : []),
    ...causes.flatMap(lines),
    ...(next ? [`next: ${next}`] : []),
  ];
  const standing = { ready: 'is ready', waiting: 'is not ready', stalled: 'is stalled' }[kind];
  return [`${subject} ${standing}: ${withAge(finding, Date.now())}`, ...below.map((line) => `  ${line}`)];
}

export async function why(options: Options, subject: string | undefined): Promise<void> {
  const session = await openSession(options);
  const { kind, name } =
    subject === undefined
      ? { kind: 'model' as const, name: session.namespace }
      : parseTarget(subject.replace(/\/(\d+|leader)$/, ''), ['application', 'relation', 'model']);
  const finding = await findingFor[kind](session, name);
  if (options.output) printData(finding, options.output);
  else say(lines(finding).join('\n'));
}
