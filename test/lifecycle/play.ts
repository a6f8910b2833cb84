// Random events in a model of two charms, and a way to let it settle.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { stringify } from 'yaml';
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

const application = fc.constantFrom('web', 'sql');
const endpoint = fc.constantFrom('db', 'cache');
const event = <T extends object>(weight: number, kind: string, fields?: T) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), agent: fc.nat(5), ...fields }),
});
export const events = fc.oneof(
  event(30, 'work', { steps: fc.integer({ min: 1, max: 6 }), writes: fc.constantFrom('', '', 'unit', 'application') }),
  event(10, 'reconcile', { application }),
  event(6, 'plan'),
  event(3, 'relate', { endpoint }),
  event(2, 'unrelate', { endpoint }),
  event(3, 'scale', { application, scale: fc.nat(3) }),
  event(2, 'config', { application, title: fc.constantFrom('a', 'b', 'c') }),
  event(3, 'fail'),
  event(1, 'interrupt'),
  event(1, 'skip'),
  event(3, 'wait'),
  event(1, 'lose pod'),
  event(1, 'delete pod'),
  event(1, 'restart agent'),
  event(2, 'usurp'),
);

/** The charms' side of a history: what they wrote, and so what the others must end up having read. */
export class Play {
  readonly world = new World(charms);
  /** By `RELATION WRITER`. */
  readonly written = new Map<string, string>();
  #count = 0;

  happen({ kind, agent: index, ...event }) {
    const { world } = this;
    const agents = [...world.agents.values()];
    const agent: Agent | undefined = agents[index % agents.length];
    if (kind === 'reconcile') world.reconcile(event.application);
    else if (kind === 'plan') world.planRelations();
    else if (kind === 'relate') world.relate(event.endpoint, [`web:${event.endpoint}`, 'sql']);
    else if (kind === 'unrelate') world.relations.delete(event.endpoint);
    else if (kind === 'scale') world.accept(event.application, { scale: event.scale });
    else if (kind === 'config') world.accept(event.application, { config: { title: event.title } });
    else if (kind === 'wait') world.now += 60_000;
    else if (agent) this.#befall(agent, kind, event);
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

  #succeed(agent: Agent, { unit, snapshot, ticket }: Job, writes: string) {
    const side = writes === 'application' && !snapshot.leader ? '' : writes;
    const value = String(++this.#count);
    const relations = side ? snapshot.relations.map(({ id }) => ({ id, [side]: [['n', value]] })) : [];
    const isDeposed = ticket.seen.term !== this.world.context(agent).facts.term;
    const committed = this.world.finish(agent, 'succeeded', { relations });
    if (side === 'application' && relations.length > 0 && isDeposed) expect(committed).toBe(false);
    const writer = side === 'unit' ? `${unit}#${ticket.incarnation}` : agent.application;
    for (const { id } of committed ? relations : []) this.written.set(`${id} ${writer}`, value);
  }

  /** Every hook succeeds from here on. */
  settle() {
    const { world } = this;
    for (let round = 0; round < 300; round++) {
      const before = [world.writes, ...world.agents.values()];
      for (const name of Object.keys(charms)) world.reconcile(name);
      world.planRelations();
      const retries = [...world.agents.values()].flatMap((agent) => {
        if (agent.running) world.finish(agent, 'succeeded');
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
