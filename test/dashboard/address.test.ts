import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressOf, placeOf, placeOfPasted } from '../../src/dashboard/address.ts';

test('an address is easy to read', () => {
  const place = { model: 'shop', view: 'timeline', unit: 'db/0', hook: 'install', at: '2026-01-01T00:00:00Z' } as const;
  expect(addressOf(place)).toBe('#/shop/timeline?unit=db/0&hook=install&at=2026-01-01T00:00:00Z');
  expect(addressOf({})).toBe('#/');
});

test('whatever is typed into the filter comes back from the address', async () => {
  await fc.assert(
    fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (filter) => {
      const place = { model: 'shop', view: 'applications', filter, app: 'web' } as const;
      expect(placeOf(new URL(addressOf(place), 'http://127.0.0.1').hash)).toEqual(place);
    }),
  );
});

test.for([
  ['', {}],
  ['#shop/', { model: 'shop' }],
  ['#/shop/nonsense?app=&other=1', { model: 'shop' }],
  ['#/%E0?filter=%', { model: '%E0', filter: '%' }],
] as const)('the mangled address %j still leads somewhere', ([address, place]) => {
  expect(placeOf(address)).toEqual(place);
});

test.for([
  [' shop ', { model: 'shop' }],
  ['http://127.0.0.1:41873/#/shop/timeline?filter=we\n', { model: 'shop', view: 'timeline', filter: 'we' }],
  ['127.0.0.1:41873/#/shop?app=web&key=5f0c', { model: 'shop', app: 'web' }],
  ['http://127.0.0.1:41873/', {}],
] as const)('%j can be pasted', ([text, place]) => {
  expect(placeOfPasted(text)).toEqual(place);
});
