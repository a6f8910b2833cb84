import { expect, test } from 'vitest';
import { applicationSpec } from '../../src/api/application.ts';
import type { Secret } from '../../src/api/kubernetes.ts';
import { modelSpec } from '../../src/api/model.ts';
import { annotations } from '../../src/api/names.ts';
import { Refusal } from '../../src/api/verdict.ts';
import { configFor } from '../../src/lifecycle/hooks/kept-config.ts';
import { type ApplicationLedger, applicationKey } from '../../src/lifecycle/ledger/ledger.ts';
import { emptyValue, inline, inlineValues } from '../../src/lifecycle/ledger/values.ts';
import { afterMove } from '../../src/lifecycle/removal/progress.ts';
import { readSecret } from '../../src/lifecycle/secrets/access.ts';
import { secretDuties } from '../../src/lifecycle/secrets/duties.ts';
import { userSecretId, userSecretUri, withGrants } from '../../src/lifecycle/secrets/user-secrets.ts';
import { identify, planRefused, planSpec } from '../../src/workload/spec/plan.ts';
import { awaitGrants, configSources, paramSources } from '../../src/workload/spec/secret-refs.ts';
import { charmOf } from '../charm/fixtures.ts';
import { indexOf, model, unit } from './ledgers.ts';

const images = {
  ...{ agentImage: 'agent', architecture: 'amd64', mirrors: {}, pullSecrets: [] },
  charmBases: { default: 'base', images: {}, holdingNode: [] },
};
const options = 'login: {type: secret}, title: {type: string}, port: {type: int}';
const admin = { namespace: 'm', name: 'admin' };
const [id, uri] = [userSecretId(admin), userSecretUri(admin)];
const byOption = { configFrom: { login: { secretName: 'admin' } } };

/** A model with the readable Secret `admin`. `apply` takes a spec in as the operator does, and each application has a unit. */
class Shop {
  readonly ledgers = indexOf(model('m'));
  readonly secrets = new Map<string, Secret>();
  readonly readable = (name: string) => this.secrets.get(name);

  constructor() {
    this.store('one');
  }

  store(password: string, metadata: Secret['metadata'] = admin): void {
    this.secrets.set(metadata.name, { metadata, data: { password: btoa(password) } });
  }

  app(name = 'web'): ApplicationLedger {
    return this.ledgers.named('m', name);
  }

  unit(name = 'web') {
    return this.ledgers.unit(applicationKey(this.app(name)), 0);
  }

  /** Gives the refusal's message, if there is one. */
  apply(spec: object, name = 'web', declared = options): string | undefined {
    const { ledgers, readable } = this;
    const object = {
      metadata: { name, namespace: 'm', uid: name },
      spec: applicationSpec.parse({ charm: { charmhub: { name } }, ...spec }),
    };
    const charm = charmOf({ 'config.yaml': `options: {${declared}}` });
    const known = {
      ...{ ledgers, object, readable, images, model: { spec: modelSpec.parse({}) }, modelUuid: 'm-uuid', now: 0 },
      ...{ kubernetes: '1.34.0', volumes: [], passedOn: [], newTicketKey: () => 'key' },
      revision: { charm, source: '', archive: { stored: inline(declared) }, resources: {} },
    };
    try {
      const inputs = { ...known, sources: configSources(readable, object.spec) };
      ledgers.apply(planSpec(inputs, identify(inputs), inlineValues).writes);
      if (!this.unit(name)) ledgers.put(unit(name, 0, { application: applicationKey(this.app(name)) }));
      return undefined;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this.app(name)) ledgers.put(planRefused(this.app(name), known));
      return error.message;
    }
  }

  /** The password that `secret-get` gives, or its error. */
  read(request: object = { id }, name = 'web'): string {
    const exists = (one: string) => this.secrets.values().some(({ metadata }) => userSecretId(metadata) === one);
    const reading = readSecret(this.ledgers, this.app(name), this.unit(name), { mode: 'tracked', ...request }, exists);
    if ('error' in reading) return reading.error;
    this.ledgers.put(reading.unit);
    return atob(JSON.parse(reading.content.text).password);
  }

  hooks(): string[] {
    return secretDuties(this.ledgers, this.app(), this.unit(), 0).due.map(({ kind, secret }) => `${kind} ${secret}`);
  }

  stored(): string[] {
    const revisions = Object.values(this.app().secrets).flatMap((secret) => Object.values(secret.revisions));
    return revisions.map(({ content }) => atob(JSON.parse(content.text).password));
  }
}

const denied = 'permission denied';
const notFound = `secret "${uri}" not found`;

test('a URI is made of the names of the model and the Secret, and of its seed', () => {
  expect(uri).toBe('secret:0a5185191ad6a54bd6cd');
  const others = [{ name: 'other' }, { namespace: 'other' }, { annotations: { [annotations.uriSeed]: 'x' } }];
  expect(new Set([uri, ...others.map((other) => userSecretUri({ ...admin, ...other }))]).size).toBe(4);
});

test('every application and option gets the same URI, and only those that are granted it can read it', () => {
  const shop = new Shop();
  shop.apply({ configFrom: { login: { secretName: 'admin' }, title: { secretName: 'admin' } } });
  shop.apply({ secrets: ['admin'] }, 'api');
  shop.apply({ config: { login: uri } }, 'stranger');
  expect(shop.app().accepted.config).toEqual({ login: uri, title: uri });
  expect(['web', 'api', 'stranger'].map((name) => shop.read({ id }, name))).toEqual(['one', 'one', denied]);

  shop.apply({ config: { login: uri }, secrets: ['admin'] }, 'stranger');
  expect(shop.read({ id }, 'stranger')).toBe('one');
});

test.for<[string, object, RegExp]>([
  ['a Secret that is not readable', { secrets: ['private'] }, /^waiting for Secret private, .*readable=true$/],
  ['an option that cannot hold a URI', { configFrom: { port: { secretName: 'admin' } } }, /"port".*int.*needs a key$/],
  ['a Secret that is too large', { secrets: ['large'] }, /^cannot grant Secret large: .*over the limit/],
])('%s is refused', ([, spec, message]) => {
  const shop = new Shop();
  shop.store('x'.repeat(750_001), { ...admin, name: 'large' });
  expect(shop.apply(spec)).toMatch(message);
});

test("a charm's own secret is not overwritten by a user secret of its id", () => {
  const shop = new Shop();
  shop.apply({});
  const secrets = { [id]: { owner: 0, latest: 1, revisions: { 1: { content: emptyValue } }, grants: [] } };
  shop.ledgers.put({ ...shop.app(), secrets });
  expect(shop.apply({ secrets: ['admin'] })).toMatch(/^cannot grant Secret admin: the charm has given its id/);
  expect(shop.app().secrets).toEqual(secrets);
});

test('a change is a revision, an old one lasts while it is tracked, and a settled spec writes nothing', () => {
  const shop = new Shop();
  const spec = { secrets: ['admin'] };
  shop.apply(spec);
  shop.read();
  for (const password of ['two', 'three']) {
    shop.store(password);
    shop.apply(spec);
  }
  expect([shop.hooks(), shop.read(), shop.stored()]).toEqual([[`secret-changed ${id}`], 'one', ['one', 'three']]);
  expect(shop.read({ id, mode: 'refresh' })).toBe('three');
  shop.apply(spec);
  const settled = shop.app();
  shop.apply(spec);
  expect(shop.stored()).toEqual(['three']);
  expect(shop.app()).toBe(settled);
});

test('a reader that is revoked and granted again keeps its label and revision, and hears only of real changes', () => {
  const shop = new Shop();
  shop.apply({ secrets: ['admin'] });
  shop.read({ id, label: 'root' });
  shop.apply({});
  expect(shop.read()).toBe(denied);
  shop.apply({ secrets: ['admin'] });
  expect([shop.hooks(), shop.read({ label: 'root' })]).toEqual([[], 'one']);

  shop.apply({});
  shop.store('two');
  shop.apply({});
  expect([shop.hooks(), shop.stored()]).toEqual([[], ['one']]);
  shop.apply({ secrets: ['admin'] });
  expect([shop.hooks(), shop.read({ label: 'root' })]).toEqual([[`secret-changed ${id}`], 'one']);
});

test('no copy outlasts both the grant and the Secret, and a new Secret of the name reads as a change', () => {
  const shop = new Shop();
  shop.apply({ secrets: ['admin'] });
  shop.read();
  shop.apply({});
  shop.secrets.clear();
  shop.apply({});
  expect([shop.read(), shop.stored()]).toEqual([notFound, []]);

  shop.store('new');
  shop.apply({ secrets: ['admin'] });
  expect([shop.hooks(), shop.read()]).toEqual([[`secret-changed ${id}`], 'new']);
});

test.for([{ secrets: ['admin'] }, byOption])('with %j, a Secret that is missing keeps its last content', (spec) => {
  const shop = new Shop();
  shop.apply(spec);
  shop.secrets.clear();
  expect(shop.apply(spec)).toMatch(/^waiting for Secret admin/);
  expect(shop.read()).toBe('one');
  shop.store('again');
  shop.apply(spec);
  expect([shop.hooks(), shop.read({ id, mode: 'peek' })]).toEqual([[`secret-changed ${id}`], 'again']);
});

test("a removed application keeps its charm's own secrets, and no copy of a user secret", () => {
  const shop = new Shop();
  shop.apply(byOption);
  const { secrets } = shop.app();
  const app = { ...shop.app(), secrets: { ...secrets, own: { ...secrets[id], owner: 'application' } } };
  expect(Object.keys(app.secrets)).toEqual([id, 'own']);
  expect(Object.keys(afterMove(app, { kind: 'advance' }, {}, 0).secrets)).toEqual(['own']);
});

test('a new seed makes another secret of a Secret', () => {
  const shop = new Shop();
  const seeded = { ...admin, annotations: { [annotations.uriSeed]: 'x' } };
  shop.apply({ secrets: ['admin'] });
  shop.read();
  shop.store('new', seeded);
  shop.apply({ secrets: ['admin'] });
  expect([shop.read(), shop.read({ id: userSecretId(seeded) }), shop.stored()]).toEqual([notFound, 'new', ['new']]);
});

test.for([
  ['revokes what spec.secrets no longer lists', { secrets: ['admin'] }, {}, denied],
  ['leaves what an option in force still names', byOption, {}, 'one'],
  ['grants nothing', {}, { secrets: ['admin'] }, denied],
] as const)('a refused spec %s', ([, before, after, expected]) => {
  const shop = new Shop();
  shop.apply(before);
  expect(shop.apply({ ...after, config: { port: 'high' } })).toMatch(/"port"/);
  expect(shop.read()).toBe(expected);
});

test("a revocation while a unit's ledger is lost keeps what that unit may track", () => {
  const shop = new Shop();
  shop.apply({ secrets: ['admin'] });
  shop.ledgers.put({ ...shop.app(), roster: { 0: { incarnation: 1 }, 1: { incarnation: 1 } } });
  shop.apply({ scale: 2 });
  expect(shop.app().secrets[id]).toMatchObject({ revoked: true, revisions: { 1: {} } });
});

test('a parameter gets a key of its own name, unless it asks for the URI', () => {
  const { readable } = new Shop();
  const paramsFrom = { password: { secretName: 'admin' }, id: { secretName: 'admin', uri: true } };
  expect(paramSources(readable, { paramsFrom })).toEqual({
    values: { password: 'one', id: uri },
    granted: [readable('admin')],
  });
  expect(() => paramSources(readable, { paramsFrom: { id: { secretName: 'admin' } } })).toThrow(
    'for its URI, set uri: true',
  );
});

test("an action's grant ends when it has finished", () => {
  const shop = new Shop();
  shop.apply({});
  const action = { id: 1, name: 'authorize', params: emptyValue, unit: 0, secrets: [id] };
  const granted = withGrants(shop.ledgers, shop.app(), [shop.secrets.get('admin')], inlineValues);
  shop.ledgers.put({ ...granted, actions: { action } });
  shop.apply({});
  expect(shop.read()).toBe('one');
  shop.ledgers.put({ ...shop.app(), actions: { action: { ...action, finished: { at: 0, log: [] } } } });
  shop.apply({});
  expect(shop.read()).toBe(denied);
});

test('an action that has a URI in its parameters waits for a grant that is on its way', () => {
  const shop = new Shop();
  const object = { metadata: { name: 'web' }, spec: { secrets: ['admin'] } };
  const enqueue = (params: object) => () => awaitGrants(shop.readable, object, shop.app(), JSON.stringify(params));
  shop.apply({});
  expect(enqueue({ token: uri })).toThrow('whose grant of Secret admin is not in force yet');
  expect(enqueue({ token: 'other' })).not.toThrow();
  shop.apply(object.spec);
  expect(enqueue({ token: uri })).not.toThrow();
});

test('the secret of a dropped option lasts as long as a pod may read it', () => {
  const shop = new Shop();
  shop.apply(byOption);
  const old = shop.app().accepted.revision;
  shop.apply({}, 'web', '');
  const { revisions, accepted } = shop.app();
  expect([configFor(revisions[old], accepted).login, shop.read()]).toEqual([uri, 'one']);
  shop.ledgers.put({ ...shop.app(), revisions: { [accepted.revision]: revisions[accepted.revision] } });
  shop.apply({}, 'web', '');
  expect(shop.read()).toBe(denied);
});

const formerId = 'a'.repeat(20);
const formerUri = `secret://m-uuid/${formerId}`;

/** As an operator left it that made a secret's id from its option. */
function withFormerUri(): Shop {
  const shop = new Shop();
  shop.apply({ config: { login: formerUri } });
  const content = inline(JSON.stringify({ password: btoa('one') }));
  const record = { owner: 'user', option: 'login', latest: 1, revisions: { 1: { content } }, grants: [] } as const;
  shop.ledgers.put({ ...shop.app(), secrets: { [formerId]: record } });
  shop.read({ id: formerId });
  return shop;
}

test("an option's former URI stays, with no hook, and follows the Secret beside its own", () => {
  const shop = withFormerUri();
  const { accepted } = shop.app();
  shop.apply(byOption);
  expect(shop.app().accepted).toBe(accepted);
  expect([shop.hooks(), shop.read({ id: formerId })]).toEqual([[], 'one']);
  shop.store('two');
  shop.apply(byOption);
  expect([shop.hooks(), shop.read()]).toEqual([[`secret-changed ${formerId}`], 'two']);
});

test('a former URI works for as long as its Secret is granted in any way', () => {
  const shop = withFormerUri();
  shop.secrets.clear();
  shop.apply(byOption);
  expect(shop.read({ id: formerId })).toBe('one');
  shop.store('one');
  shop.apply(byOption);

  const other = { ...admin, name: 'other' };
  shop.store('other', other);
  const moved = { configFrom: { login: { secretName: 'other' } } };
  shop.apply({ ...moved, secrets: ['admin'] });
  expect([shop.app().accepted.config.login, shop.read({ id: formerId })]).toEqual([userSecretUri(other), 'one']);
  shop.apply(moved);
  expect(shop.read({ id: formerId })).toMatch(/not found$/);
  shop.apply(byOption);
  expect([shop.app().accepted.config.login, shop.read({ id: formerId })]).toEqual([formerUri, 'one']);
});
