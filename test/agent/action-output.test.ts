import { expect, test } from 'vitest';
import { ActionOutput } from '../../src/agent/action-output.ts';
import { limits } from '../../src/protocol/limits.ts';

function resultsFor(stdout: Buffer): Record<string, string> {
  const output = new ActionOutput();
  output.add('stdout', stdout);
  return Object.fromEntries(output.entries());
}

test('output that is not UTF-8 is given in base64', () => {
  expect(resultsFor(Buffer.of(0xff, 0))).toEqual({ stdout: '/wA=', 'stdout-encoding': 'base64' });
});

test.each(['€', '\u0001'])('long text is cut so that it fits as JSON, and says so (%j)', (character) => {
  const { stdout = '', ...others } = resultsFor(Buffer.from(character.repeat(limits.actionOutput * 2)));
  expect(others).toEqual({});
  expect(stdout.replaceAll(character, '')).toMatch(/^\n\[cut: .*\]\n$/);
  expect(Buffer.byteLength(JSON.stringify(stdout))).toBeLessThanOrEqual(limits.actionOutput * 1.25);
});
