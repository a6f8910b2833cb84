// Text that some reader of YAML or JSON is apt to change, and PyYAML, with which charms read it.
import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { opsLibrary, opsVersions } from '../../scripts/test-inputs.ts';

const lookAlikes =
  `yes No on OFF y n true null ~ = << 0o14 0O14 014 08 0x1F 0X1f 0b1 -0b1 0b-1 1_000 1_ 0_x1 12:30 1:2:3.5 1e3 1E+3 1_0e3
  1.10 1. .5 ._5 +1 -.inf .NaN 2024-01-01 2024-1-1 2024-01-01T10:00:00Z 1234567890123456789 --- ... - ? : ! & * % @ # | > ' " \\ [ {`.split(
    /\s+/,
  );
const controls = [...'\t\n\r\x01\x07\b\v\f\x1b\x7f\x85\x9b\xa0\u2028\u2029\u202e\ufeff\ufffe\uffff'];
const pieces = [...lookAlikes, ...controls, ...' \n\t'.repeat(8), ...'aaaa07_.eé😀', ': ', ' #'];

export const hardTexts = async (count: number): Promise<string[]> => [
  ...new Set([
    ...lookAlikes,
    ...controls.flatMap((mark) => [mark, `a${mark}b`, `${mark}a\nb`, `a\n${mark}b\n`, `a\nb${mark}`]),
    '2024-01-01 10:00:00',
    '\x7f'.repeat(200),
    'long '.repeat(40),
    ...(await fc.sample(fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 6 }), {
      seed: Number(process.env.SEED ?? 1),
      numRuns: count,
    })),
  ]),
];

/** Python's `expression` of each `text`. An error comes back as its message, so that a test shows which text failed. */
export async function inPython(expression: string, texts: string[]): Promise<unknown[]> {
  const script = `
import json, sys, yaml
def attempt(text):
    try: return json.loads(json.dumps(${expression}))
    except Exception as error: return f'{error!r} for {text!r}'
json.dump([attempt(text) for text in json.load(sys.stdin.buffer)], sys.stdout)`;
  const env = { ...process.env, PYTHONPATH: await opsLibrary(opsVersions[0]) };
  return JSON.parse(
    execFileSync('python3', ['-c', script], {
      env,
      input: JSON.stringify(texts),
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    }),
  );
}
