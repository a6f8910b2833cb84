import { expect, test } from 'vitest';
import { parseSettings } from '../../src/operator/runtime/settings.ts';

const parse = (settings: object = {}) =>
  parseSettings(JSON.stringify({ url: 'https://hookline.example', image: 'hookline:1', ...settings }));

test('the timers have the values that the manual states', () => {
  expect(parse()).toMatchObject({ leaseSeconds: 15, agentLostSeconds: 30, hookRetrySeconds: 5, resyncSeconds: 1800 });
});

test.for([{ leaseSeconds: 4 }, { leaseSeconds: 31 }, { agentLostSeconds: 4 }, { hookRetrySeconds: 0 }])(
  '%o is refused by name',
  (setting) => expect(() => parse(setting)).toThrow(Object.keys(setting)[0]),
);
