import { expect, test } from 'vitest';
import { checkParams } from '../../src/charm/actions.ts';
import { charmOf, refusal } from './fixtures.ts';

const charm = charmOf({
  'actions.yaml': `backup:
  params:
    target: {type: string, enum: [s3, disk]}
    keep: {type: integer, default: 3, minimum: 0, exclusiveMinimum: true}
    verify: {type: boolean, default: null}
    password: {type: string, pattern: '(?i)^[a-z]+$'}
    label: {type: string, pattern: '^(a+)+$'}
    tags: {type: array, items: {type: string}}
    zip: {type: object, additionalProperties: false, properties: {level: {type: integer, default: 6}}}
  required: [target]
  additionalProperties: false
open:
  $async: true
  params: {constructor: {type: string, default: x}}
broken:
  params: {size: {type: int}}
slow:
  params: {items: {type: array, uniqueItems: true}}
`,
});

test('defaults are filled in, at any depth, and the input is left alone', () => {
  const params = { target: 's3' };
  expect(checkParams(charm, 'backup', params)).toEqual({ target: 's3', keep: 3, zip: { level: 6 } });
  expect(params).toEqual({ target: 's3' });
});

test('undeclared parameters pass unless the charm forbids them, whatever their names', () => {
  const checked = checkParams(charm, 'open', JSON.parse('{"__proto__": {"a": 1}}'));
  expect(JSON.stringify(checked)).toBe('{"__proto__":{"a":1},"constructor":"x"}');
});

test('text from Secrets takes the declared type', () => {
  const fromSecrets = { keep: '7\n', verify: 'true', password: 'Yes', tags: '["a"]' };
  expect(checkParams(charm, 'backup', { target: 's3' }, fromSecrets)).toMatchObject({
    keep: 7,
    verify: true,
    password: 'Yes',
    tags: ['a'],
  });
});

test.each<[Record<string, unknown>, Record<string, string>, string]>([
  [{ target: undefined }, {}, 'parameter "target" is required'],
  [{ target: 'hunter2' }, {}, 'parameter "target" must be one of "s3", "disk"'],
  [{ keep: 0 }, {}, 'parameter "keep" must be > 0'],
  [{ kepe: 1 }, {}, 'it has no parameter "kepe"; did you mean "keep"?'],
  [{ tags: [1] }, {}, 'parameter "tags.0" must be string'],
  [{}, { keep: 'hunter2' }, 'parameter "keep" must be integer'],
  [{}, { password: 'hunter2' }, 'parameter "password" must match pattern "(?i)^[a-z]+$"'],
  [{}, { zip: '{"hunter2": 1}' }, 'parameter "zip" has a key that the action does not declare'],
  [{}, { target: 'disk' }, 'parameter "target" is given both directly and from a Secret; remove one'],
  [{ password: 'ok', label: `${'a'.repeat(200)}!` }, {}, 'parameter "label" must match pattern "^(a+)+$"'],
])('parameters are refused without their values, case %#', async (params, fromSecrets, cause) => {
  expect(await refusal(() => checkParams(charm, 'backup', { target: 's3', ...params }, fromSecrets))).toBe(
    `cannot run action backup: ${cause}`,
  );
});

test('an unknown action is refused', async () => {
  expect(await refusal(() => checkParams(charm, 'bakup', {}))).toContain('did you mean "backup"?');
  expect(await refusal(() => checkParams(charm, 'constructor', {}))).toContain('has no action "constructor"');
});

test("a validator's extensions cannot switch the check off", async () => {
  expect(await refusal(() => checkParams(charm, 'open', { constructor: 1 }))).toContain('must be string');
});

test('a faulty schema fails only its own action', async () => {
  expect(await refusal(() => checkParams(charm, 'broken', {}))).toContain('its schema in actions.yaml is invalid');
});

test('a check that would take minutes is ended', async () => {
  const items = Array.from({ length: 200_000 }, (_, n) => ({ n }));
  expect(await refusal(() => checkParams(charm, 'slow', { items }))).toContain('takes too long to check');
});

const exact = charmOf({
  'actions.yaml': `seek:
  params:
    id: {type: integer, minimum: 1, default: 9007199254740993}
    offset: {type: number}
    ids: {type: array, items: {type: integer}}
    version: {type: string, default: 1.10, enum: [1.10, no]}
    modes: {type: array, items: {type: string}, default: [0755]}
`,
});

test('defaults and choices are as the charm wrote them', () => {
  expect(checkParams(exact, 'seek', {})).toEqual({ id: 9007199254740993n, version: '1.10', modes: ['0755'] });
  expect(checkParams(exact, 'seek', { version: 'no' })).toMatchObject({ version: 'no' });
});

test('an integer keeps its 64 bits, from a Secret too, and a larger one is refused', async () => {
  const [id, text] = [1234567890123456789n, '1234567890123456789'];
  const params = { id, offset: id, ids: [id] };
  expect(checkParams(exact, 'seek', params)).toMatchObject(params);
  expect(checkParams(exact, 'seek', {}, { id: text, offset: text, ids: `[${text}]` })).toMatchObject(params);
  expect(await refusal(() => checkParams(exact, 'seek', { id: -id }))).toContain('must be >= 1');
  expect(await refusal(() => checkParams(exact, 'seek', { ids: [2 ** 64] }))).toMatch(/"ids.0" .* sixty-four bits/);
});
