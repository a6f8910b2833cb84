import { expect, test } from 'vitest';
import { endpointOf, matchEndpoints, matchExternal, type Side } from '../../src/charm/endpoints.ts';
import { charmOf, refusal } from './fixtures.ts';

const declared: Record<string, string> = {
  web: 'provides: {site: http}\nrequires: {db: mysql, info: juju-info}\npeers: {ring: mysql}',
  mysql: 'provides: {database: mysql}',
  twin: 'provides: {reader: mysql, writer: mysql}',
  proxy: 'requires: {backend: http}',
  local: 'requires: {backend: {interface: http, scope: container}}',
};

function side(text: string): Side {
  const [application = '', endpoint] = text.split(':');
  return { application, endpoint, charm: charmOf({ 'metadata.yaml': `name: x\n${declared[application]}` }) };
}

test('every charm provides juju-info, and nothing else that it does not declare', () => {
  expect(endpointOf(side('mysql').charm, 'juju-info')).toEqual({ role: 'provides', interface: 'juju-info' });
  expect(endpointOf(side('mysql').charm, 'constructor')).toBeUndefined();
});

test.each([
  ['web', 'mysql', 'db', 'database'],
  ['mysql', 'web', 'database', 'db'],
  ['web', 'twin:writer', 'db', 'writer'],
  ['web', 'proxy', 'site', 'backend'],
  ['web:info', 'mysql', 'info', 'juju-info'],
  ['web', 'mysql:juju-info', 'info', 'juju-info'],
])('%s and %s relate by %s and %s', (a, b, ...endpoints) => {
  expect(matchEndpoints(side(a), side(b))).toEqual(endpoints);
});

test.each([
  ['web', 'twin', 'ambiguous relation: it could be "web:db twin:reader", "web:db twin:writer"; name the endpoints'],
  ['mysql', 'proxy', /^no relations found: .* mysql:database provides mysql, and proxy:backend requires http$/],
  ['mysql', 'twin', 'no relations found'],
  ['web:bd', 'mysql', 'application web has no endpoint "bd"; did you mean "db"?'],
  ['web:ring', 'mysql', 'web:ring is a peer endpoint'],
  ['web:site', 'local', 'local:backend has container scope'],
  ['local:backend', 'web', 'local:backend has container scope'],
])('%s and %s are refused', async (a, b, cause) => {
  expect(await refusal(() => matchEndpoints(side(a), side(b)))).toMatch(cause);
});

test('an external end takes the named endpoint, or else the only provided one', async () => {
  expect([matchExternal(side('web')), matchExternal(side('web:db'))]).toEqual(['site', 'db']);
  expect(await refusal(() => matchExternal(side('twin')))).toContain(
    'ambiguous relation: twin provides reader, writer',
  );
  expect(await refusal(() => matchExternal(side('proxy')))).toContain(
    'no relations found: proxy provides no endpoint; it requires backend',
  );
  expect(await refusal(() => matchExternal(side('web:ring')))).toContain('peer endpoint');
});
