import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { asTask } from '../../src/cli/operations/exec.ts';

const outputOf = (...command: string[]) =>
  execFileSync('bash', ['-s'], { input: asTask('7', command), encoding: 'utf8' });

test("a task's command has the variables of an action, and its words stay as they were", () => {
  expect(outputOf('printenv JUJU_ACTION_NAME JUJU_ACTION_UUID JUJU_ACTION_TAG')).toBe('juju-exec\n7\naction-7\n');
  expect(outputOf('echo', "it's $HOME; a  b")).toBe("it's $HOME; a  b\n");
});
