import { plural } from '../../api/text.ts';
import { problemLine } from '../manifests/manifests.ts';
import { type CheckRequest, checkManifests } from '../operations/check.ts';
import { hasErrors } from '../plan/problems.ts';
import { printData } from '../terminal/output.ts';
import type { Options } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

export async function check(options: Options & CheckRequest): Promise<void> {
  const { checked, problems } = await checkManifests(options);
  if (hasErrors(problems)) process.exitCode = 1;
  if (options.output) return printData({ checked, problems }, options.output);
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  for (const problem of problems) say(problemLine(problem));
  say(
    `checked ${plural(checked, 'object')}: ${plural(errors, 'error')}, ${plural(problems.length - errors, 'warning')}`,
  );
}
