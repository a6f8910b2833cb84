// Random events in a world, what its charms do in their hooks, and a way to let it settle.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { applicationKey } from '../../src/lifecycle/ledger/ledger.ts';
import { emptyValue } from '../../src/lifecycle/ledger/values.ts';
import { readSecret } from '../../src/lifecycle/secrets/access.ts';
import { charmOf } from '../charm/fixtures.ts';
import { type Agent, type Job, World } from './world.ts';

const charm = (metadata: object) =>
  charmOf({
    'metadata.yaml': stringify({ name: 'charm', ...metadata }),
    'config.yaml': stringify({ options: { title: { type: 'string' } } }),
  });
export const charms = {
  web: charm({ peers: { cluster: 'web-peers' }, requires: { db: 'sql', cache: 'cache' } }),
  sql: charm({ provides: { db: 'sql', cache: 'cache' }, storage: { data: { type: 'filesystem' } } }),
};

/** `guest` lives in another model. */
export const allCharms = { ...charms, guest: charm({ requires: { db: 'sql' } }) };

export const offered = { offers: { db: { models: ['far'] } } };
export const ends = { db: ['web:db', 'sql'], cache: ['web:cache', 'sql'], visit: ['guest:db', 'm/sql:db'] };
const password = 'password';

const event = <T extends object>(weight: number, kind: string, fields?: T) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), agent: fc.nat(7), ...fields }),
});

/** Events after which nothing may be torn down. */
const harmless = (application, writes: string[]) => [
  event(30, 'work', { steps: fc.integer({ min: 1, max: 6 }), writes: fc.constantFrom('', '', ...writes) }),
  event(10, 'reconcile', { application }),
  event(6, 'plan'),
  event(2, 'config', { application, title: fc.constantFrom('a', 'b', 'c') }),
  event(3, 'fail'),
  event(1, 'interrupt'),
  event(1, 'skip'),
  event(3, 'wait'),
  event(1, 'lose pod'),
  event(1, 'delete pod'),
  event(1, 'restart agent'),
  event(2, 'usurp'),
];
const reshaping = (application, relation) => [
  event(3, 'relate', { relation }),
  event(2, 'unrelate', { relation }),
  event(3, 'scale', { application, scale: fc.nat(3) }),
];

const near = fc.constantFrom(...Object.keys(charms));
/** For a plain `World` of `charms`. */
export const events = fc.oneof(
  ...harmless(near, ['unit', 'application']),
  ...reshaping(near, fc.constantFrom('db', 'cache')),
);

const application = fc.constantFrom(...Object.keys(allCharms));
const relation = fc.constantFrom(...Object.keys(ends));
const timeout = fc.constantFrom('0s', '1m');
const mishaps = [
  ...harmless(application, ['unit', 'application', 'secret', 'secret']),
  event(3, 'kill', { application, writes: fc.nat(2) }),
  event(2, 'action', { application, unit: fc.constantFrom(0, 1, 'leader') }),
  event(1, 'bad spec', { application }),
  event(1, 'lose ledger', { index: fc.nat(15) }),
  event(3, 'put back'),
];
/** These two are for a `DeclaredWorld` of `allCharms`. */
export const harmlessEvents = fc.oneof(...mishaps, event(4, 'lose ledger', { index: fc.nat(15) }));
export const allEvents = fc.oneof(
  ...mishaps,
  ...reshaping(application, relation),
  event(1, 'offer', { isOffered: fc.boolean() }),
  event(1, 'delete', { application }),
  event(2, 'policy', {
    application,
    timeout,
    force: fc.boolean(),
    storage: fc.constantFrom('Release', 'Destroy', undefined),
  }),
  event(1, 'force relation', { relation, timeout }),
);

/** The charms' side of a history: what they wrote, and so what the others must end up having read. */
export class Play {
  readonly world: World;
  /** By `KEY RELATION` for an application's databag, and by `KEY RELATION NUMBER#INCARNATION` for a unit's. */
  readonly written = new Map<string, string>();
  /** By application key, the password that its leader last set. */
  readonly passwords = new Map<string, string>();
  /** By `UNIT#INCARNATION`, the password that it last read, and whose that was. */
  readonly read = new Map<string, { owner: string; value: string }>();
  /** As `KEY RELATION`. */
  readonly #grants = new Set<string>();
  #count = 0;

  constructor(world = new World(charms)) {
    this.world = world;
  }

  happen({ kind, agent: index, ...event }) {
    const { world } = this;
    const { application: name, relation, force, storage, timeout } = event;
    const agents = [...world.agents.values()].filter((one) => world.isServed(one));
    const agent: Agent | undefined = agents[index % agents.length];
    const steps = {
      reconcile: () => world.reconcile(name),
      plan: () => world.planRelations(),
      relate: () => world.relate(relation, ends[relation]),
      unrelate: () => world.relations.delete(relation),
      scale: () => world.accept(name, { scale: event.scale }),
      config: () => world.accept(name, { config: { title: event.title } }),
      wait: () => (world.now += 60_000),
      kill: () =>
        world.killedAfter(event.writes, () => {
          world.reconcile(name);
          if (agent && world.isServed(agent) && [...world.agents.values()].includes(agent))
            world.ask(agent, { leaderIsSilent: true });
        }),
      action: () => this.#request(name, event.unit),
      'bad spec': () => world.accept(name, { config: { unknown: 'x' } }),
      'lose ledger': () => world.lose(event.index),
      'put back': () => world.putBack(),
      offer: () => world.accept('sql', event.isOffered ? offered : { offers: {} }),
      delete: () => world.delete(name),
      policy: () => world.accept(name, { removal: { force, storage, timeout } }),
      'force relation': () => {
        world.relate(relation, ends[relation], { force: true, timeout });
        world.relations.get(relation).metadata.deletionTimestamp = 'now';
      },
    };
    if (steps[kind]) steps[kind]();
    else if (agent) this.#befall(agent, kind, event);
  }

  #request(name: string, unit: number | 'leader') {
    const app = this.world.app(name);
    if (!app) return;
    const id = ++this.#count;
    const action = { id, name: 'act', params: emptyValue, unit };
    this.world.write(app, { ...app, actions: { ...app.actions, [`action${id}`]: action } });
  }

  #befall(agent: Agent, kind: string, { steps = 0, writes = '' }) {
    const { world } = this;
    if (kind === 'lose pod') world.replacePod(agent);
    if (kind === 'delete pod') agent.terminating = true;
    if (kind === 'restart agent') world.restartAgent(agent);
    if (kind === 'usurp') world.ask(agent, { leaderIsSilent: true });
    if (kind === 'skip') world.skipFailedHook(agent);
    if (kind === 'fail' && agent.running) world.finish(agent, 'failed');
    if (kind === 'interrupt' && agent.running) world.finish(agent, 'interrupted');
    for (let step = 0; step < steps && [...world.agents.values()].includes(agent); step++) {
      if (agent.running) this.#succeed(agent, agent.running, writes);
      else world.ask(agent);
    }
  }

  #succeed(agent: Agent, job: Job, writes = '') {
    const reads = job.hook === 'secret-changed' || (writes === 'secret' && agent.application !== 'sql');
    // As in `ops`, a secret that is not found is handled, and any other error fails the hook.
    if (reads && this.readPassword(agent)?.startsWith('cannot read')) return void this.world.finish(agent, 'failed');
    if (job.hook === 'secret-remove') {
      const revision = Number(job.env.JUJU_SECRET_REVISION);
      this.world.finish(agent, 'succeeded', { secrets: [{ op: 'remove', id: password, revision }] });
    } else if (writes === 'secret' && agent.application === 'sql' && job.snapshot.leader) this.setPassword(agent, job);
    else this.#writeDatabags(agent, job, writes === 'secret' ? '' : writes);
  }

  #writeDatabags(agent: Agent, { key, snapshot, ticket }: Job, writes: string) {
    const side = writes === 'application' && !snapshot.leader ? '' : writes;
    const value = String(++this.#count);
    const relations = side ? snapshot.relations.map(({ id }) => ({ id, [side]: [['n', value]] })) : [];
    const isDeposed = ticket.seen.term !== this.world.context(agent).facts.term;
    // What is written to a relation that force has ended is dropped.
    const isStored = this.world.ledgers.links(key).some((link) => relations.some(({ id }) => id === link.id));
    const committed = this.world.finish(agent, 'succeeded', { relations });
    if (side === 'application' && isStored && isDeposed) expect(committed).toBe(false);
    const writer = side === 'unit' ? ` ${agent.number}#${ticket.incarnation}` : '';
    for (const { id } of committed ? relations : []) this.written.set(`${key} ${id}${writer}`, value);
  }

  /** The leader of `sql` sets a new password, and grants it to every client but those of `cache`. */
  setPassword(agent: Agent, { key, snapshot }: Job) {
    const value = String(++this.#count);
    const op = snapshot.secrets.length > 0 ? { op: 'set' } : { op: 'add', owner: 'application' };
    const clients = snapshot.relations.filter(({ endpoint }) => endpoint === 'db');
    const grants = clients.map(({ id }) => ({ op: 'grant', id: password, relation: id }));
    if (!this.world.finish(agent, 'succeeded', { secrets: [{ ...op, id: password, content: { value } }, ...grants] }))
      return;
    this.passwords.set(key, value);
    for (const { id } of clients) this.#grants.add(`${key} ${id}`);
  }

  /** `secret-get --refresh`. It may succeed only through a relation that the password was granted on. */
  readPassword(agent: Agent) {
    const { ledgers, app, unit } = this.world.context(agent);
    const reading = readSecret(ledgers, app, unit, { id: password, mode: 'refresh' });
    if ('error' in reading) return reading.error;
    const links = ledgers.links(applicationKey(app));
    expect(links.some(({ remote }) => this.#grants.has(`${remote.application} ${remote.id}`))).toBe(true);
    this.world.write(unit, reading.unit);
    const { value } = JSON.parse(reading.content.text);
    this.read.set(`${app.name}/${unit.number}#${unit.incarnation}`, { owner: reading.owner, value });
    return undefined;
  }

  /** Every hook succeeds from here on. */
  settle() {
    const { world } = this;
    for (let round = 0; round < 300; round++) {
      const before = [world.writes, ...world.agents.values()];
      for (const name of world.objects?.keys() ?? Object.keys(charms)) world.reconcile(name);
      world.planRelations();
      const retries = [...world.agents.values()].flatMap((agent) => {
        if (agent.running) this.#succeed(agent, agent.running);
        // A leader whose pod has gone says nothing more.
        const { leader } = world.app(agent.application);
        return world.ask(agent, { leaderIsSilent: !this.#isThere(agent.application, leader) }) ?? [];
      });
      const after = [world.writes, ...world.agents.values()];
      const isQuiet = after.length === before.length && after.every((one, index) => one === before[index]);
      if (!isQuiet || [...world.agents.values()].some(({ running }) => running)) continue;
      if (retries.length === 0) return;
      world.now = Math.min(...retries);
    }
    throw new Error(`it never settles: ${world.committed.slice(-10).map(({ unit, hook }) => `${unit} ${hook}`)}`);
  }

  #isThere(application: string, leader?: { unit: number; incarnation: number }) {
    return leader && this.world.app(application).roster[leader.unit]?.incarnation === leader.incarnation;
  }
}
