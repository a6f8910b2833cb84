import { describe, expect, test } from 'vitest';
import {
  refuseCharmhub,
  refuseInline,
  refuseRepository,
  refuseRequest,
  refuseResolved,
  refuseUrl,
} from '../../../src/charm/sources/policy.ts';

describe('the allow-list', () => {
  const allow = [
    'https://example.org/team',
    'https://open.example.org',
    'oci://registry.example.org/charms/',
    'oci://docker.io/library',
    'files',
  ];

  test('allows everything when it is empty', () => {
    const url = new URL('http://example.org');
    expect(
      [refuseUrl(url, []), refuseCharmhub(url, '', []), refuseRepository('x', []), refuseInline('upload', [])].filter(
        Boolean,
      ),
    ).toEqual([]);
  });

  test.each([
    ['https://example.org/team/x.charm', true],
    ['https://EXAMPLE.org:443/team/a%2Fb/x.charm?v=1', true],
    ['https://open.example.org/x', true],
    ['https://example.org/team-b/x.charm', false],
    ['https://example.org/team/../x.charm', false],
    ['https://example.org/team/%2e%2e/x.charm', false],
    ['https://example.org/team/..%2Fx.charm', false],
    ['https://example.org/team/..;/x.charm', false],
    ['https://example.org:8443/team/x.charm', false],
    ['http://example.org/team/x.charm', false],
    ['https://open.example.org.example.net/x', false],
    ['https://open.example.org@example.net/x', false],
    ['https://registry.example.org/charms/x', false],
  ])('%s: %s', (url, allowed) => {
    expect(refuseUrl(new URL(url), allow) === undefined).toBe(allowed);
  });

  test.each([
    ['registry.example.org/charms/web', true],
    ['web', true],
    ['registry.example.org/charms-b/web', false],
    ['registry.example.org:5000/charms/web', false],
    ['example.org/team/web', false],
    ['someone/web', false],
  ])('the repository %s: %s', (repository, allowed) => {
    expect(refuseRepository(repository, allow) === undefined).toBe(allowed);
  });

  test('names inline kinds one by one', () => {
    expect(refuseInline('files', allow)).toBeUndefined();
    expect(refuseInline('upload', allow)).toMatch(/"upload" is not allowed .* sources\.allow/);
  });

  test('means only the configured service by charmhub', () => {
    const configured = 'https://hub.example.org';
    expect(refuseCharmhub(new URL(`${configured}/`), configured, ['charmhub'])).toBeUndefined();
    expect(refuseCharmhub(new URL(configured), configured, allow)).toContain('Charmhub is not allowed');
    expect(refuseCharmhub(new URL('https://open.example.org'), configured, ['charmhub'])).toContain('not allowed');
    expect(refuseCharmhub(new URL('https://open.example.org'), configured, allow)).toBeUndefined();
  });
});

// These rules are tested as functions only. Nothing may ever try to connect to one of these addresses.
describe('link-local and metadata addresses', () => {
  test.each([
    ...['169.254.169.254', '169.254.0.1.', '2852039166', '0xa9.0xfe.0xa9.0xfe', '0251.0376.1'],
    ...['[::ffff:169.254.169.254]', '[64:ff9b::169.254.169.254]', '[fe80::1]', '[FEBF::1]', '[fd00:ec2::254]'],
    ...['100.100.100.200', '168.63.129.16', 'Metadata.Google.Internal.'],
  ])('%s is refused unless permitted', (host) => {
    const url = new URL(`http://${host}/x`);
    expect(refuseRequest(url, {})).toContain('sources.allowLinkLocal');
    expect(refuseRequest(url, { allowLinkLocal: true })).toBeUndefined();
  });

  test.each(['10.0.0.1', '169.255.0.1', '127.0.0.1', '[fd00::1]', 'metadata.example.org'])('%s is not one', (host) => {
    expect(refuseRequest(new URL(`http://${host}/x`), {})).toBeUndefined();
  });

  test('a name is refused if any of its addresses is one', () => {
    expect(refuseResolved(['10.0.0.1', 'fe80::1%eth0'], {})).toContain('link-local');
    expect(refuseResolved(['10.0.0.1', '::1'], {})).toBeUndefined();
  });
});

test('only HTTP addresses without a login are requested', () => {
  expect(refuseRequest(new URL('file:///x.charm'), {})).toContain('must start with https://');
  expect(refuseRequest(new URL('https://me:pw@example.org'), {})).toContain('secretName');
});
