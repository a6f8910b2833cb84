import { expect, test } from 'vitest';
import { checkConfig, effectiveConfig } from '../../src/charm/config.ts';
import { charmOf, refusal } from './fixtures.ts';

const charm = charmOf({
  'config.yaml': `options:
  title: {default: Blog}
  port: {type: int, default: 80}
  ratio: {type: float}
  debug: {type: boolean, default: false}
  admin: {type: secret}
  constructor: {}
`,
});

test.each([
  ['port', '80', 80],
  ['port', '8080\n', 8080],
  ['ratio', 2, 2],
  ['ratio', '-0.5', -0.5],
  ['debug', 'True', true],
  ['debug', 'no', false],
  ['title', 80, '80'],
  ['title', true, 'true'],
  ['title', ' padded\n', ' padded\n'],
  ['admin', 'secret:abc\n', 'secret:abc'],
  ['admin', '', ''],
])('%s: %j is taken as %j', (name, given, value) => {
  expect(checkConfig(charm, { [name]: given })).toEqual({ [name]: value });
});

test.each([
  ['port', 'hunter2'],
  ['port', 80.5],
  ['port', '0755'],
  ['port', '1,000'],
  ['port', '9223372036854775808'],
  ['port', 2 ** 63],
  ['title', 2 ** 64],
  ['port', ' '],
  ['ratio', '1e999'],
  ['debug', 1],
  ['title', 1.1],
  ['title', ['hunter2']],
  ['admin', 'hunter2'],
])('%s: %j is refused without being repeated', async (name, given) => {
  const message = await refusal(() => checkConfig(charm, { [name]: given }));
  expect(message).toMatch(new RegExp(`^option "${name}" has the type \\w+, so its value must be \\D+$`));
  expect(message).not.toContain('hunter');
});

test.for([
  ['port', '9007199254740993', 9007199254740993n],
  ['port', '-9223372036854775808\n', -9223372036854775808n],
  ['port', 9223372036854775807n, 9223372036854775807n],
  ['title', 1234567890123456789n, '1234567890123456789'],
  ['ratio', 1234567890123456789n, 1.2345678901234568e18],
  ['ratio', '18446744073709551616', 2 ** 64],
] as const)('a large integer for %s is exact, unless a float is wanted, case %#', ([name, given, value]) => {
  expect(checkConfig(charm, { [name]: given })).toEqual({ [name]: value });
});

test('a default keeps its 64 bits, in any base', () => {
  const defaults = ['9223372036854775807', '0x7fff_ffff_ffff_ffff', '0777777777777777777777', '"9223372036854775807"'];
  for (const text of defaults) {
    const large = charmOf({ 'config.yaml': `options: {id: {type: int, default: ${text}}}` });
    expect(effectiveConfig(large, {})).toEqual({ id: 2n ** 63n - 1n });
  }
});

test('null leaves an option unset', () => {
  expect(checkConfig(charm, { port: null })).toEqual({});
});

test('an unknown option is refused with the likely one, or else with all', async () => {
  expect(await refusal(() => checkConfig(charm, { prot: 1 }))).toBe(
    'unknown option "prot" for charm web; did you mean "port"?',
  );
  expect(await refusal(() => checkConfig(charm, JSON.parse('{"__proto__": 1}')))).toContain(
    'it has admin, constructor, debug',
  );
  expect(await refusal(() => checkConfig(charmOf({}), { port: 1 }))).toContain('it has none');
});

test("a unit sees its own revision's options: given, else default, else null", () => {
  expect(effectiveConfig(charm, { title: '', port: 'now-a-string', added: 1 })).toEqual({
    title: '',
    port: 80,
    ratio: null,
    debug: false,
    admin: null,
    constructor: null,
  });
});
