import { keepOnly } from '../../api/records.ts';
import { type Link, linksOf } from '../relations/link.ts';
import {
  type ApplicationKey,
  type ApplicationLedger,
  applicationKey,
  type Ledger,
  type ModelLedger,
  type Outbox,
  splitKey,
  type UnitLedger,
} from './ledger.ts';
import type { LedgerWrite } from './writes.ts';

function rollForward(app: ApplicationLedger, outbox: Outbox): ApplicationLedger {
  const secrets = keepOnly({ ...app.secrets, ...outbox.secrets }, (secret) => secret !== null);
  return {
    ...app,
    rolled: outbox.seq,
    bags: outbox.bags ? { ...app.bags, ...outbox.bags } : app.bags,
    secrets: outbox.secrets ? (secrets as ApplicationLedger['secrets']) : app.secrets,
    actions: outbox.actions ? { ...app.actions, ...outbox.actions } : app.actions,
    status: outbox.status ?? app.status,
  };
}

interface ApplicationEntry {
  stored?: ApplicationLedger;
  current?: ApplicationLedger;
  units: Map<number, UnitLedger>;
}

interface ModelEntry {
  ledger?: ModelLedger;
  links: Map<ApplicationKey, Link[]>;
  /** Application keys by name. A name has several while the ledgers of removed applications are kept. */
  applications: Map<string, Set<ApplicationKey>>;
}

/**
 * All ledgers, in memory and indexed: what the pure decisions read. An application always appears with its units'
 * outboxes folded in, so all of a hook's effects become visible with the one write that commits it.
 */
export class LedgerIndex {
  readonly #applications = new Map<ApplicationKey, ApplicationEntry>();
  readonly #models = new Map<string, ModelEntry>();
  /** Cross-model links, by the model at their far end. Built on first use. */
  #foreign: Map<string, Link[]> | undefined;

  put(ledger: Ledger): void {
    this.#set(ledger, true);
  }

  /** Makes a planner's writes in memory alone. */
  apply(writes: LedgerWrite[]): void {
    for (const { after } of writes) this.put(after);
  }

  drop(ledger: Ledger): void {
    this.#set(ledger, false);
  }

  model(name: string): ModelLedger | undefined {
    return this.#models.get(name)?.ledger;
  }

  models(): ModelLedger[] {
    return [...this.#models.values()].flatMap(({ ledger }) => ledger ?? []);
  }

  application(key: ApplicationKey): ApplicationLedger | undefined {
    return this.#applications.get(key)?.current;
  }

  /** Whether a committed outbox has yet to be written to the application's own ledger. */
  isBehind(key: ApplicationKey): boolean {
    const entry = this.#applications.get(key);
    return entry?.current !== entry?.stored;
  }

  /** The application that goes by this name now. */
  named(model: string, name: string): ApplicationLedger | undefined {
    return this.keysNamed(model, name)
      .map((key) => this.application(key))
      .find((app) => app && !app.gone);
  }

  keysNamed(model: string, name: string): ApplicationKey[] {
    return [...(this.#models.get(model)?.applications.get(name) ?? [])];
  }

  applicationsIn(model: string): ApplicationLedger[] {
    const keys = [...(this.#models.get(model)?.applications.values() ?? [])].flatMap((set) => [...set]);
    return keys.flatMap((key) => this.application(key) ?? []);
  }

  unit(key: ApplicationKey, number: number): UnitLedger | undefined {
    return this.#applications.get(key)?.units.get(number);
  }

  /** An application's units, including dead ones, whose databags stay readable until everyone has seen them depart. */
  units(key: ApplicationKey): UnitLedger[] {
    return [...(this.#applications.get(key)?.units.values() ?? [])];
  }

  /** All of a model's units, including those whose application's ledger is lost. */
  unitsIn(model: string): UnitLedger[] {
    const keys = [...(this.#models.get(model)?.applications.values() ?? [])].flatMap((set) => [...set]);
    return keys.flatMap((key) => this.units(key));
  }

  /** The units that are in the roster and not dying. */
  liveUnits(key: ApplicationKey): UnitLedger[] {
    const roster = this.application(key)?.roster ?? {};
    return this.units(key).filter(
      ({ number, incarnation, dead }) => !dead && roster[number]?.incarnation === incarnation && !roster[number].dying,
    );
  }

  links(key: ApplicationKey): Link[] {
    return this.#models.get(splitKey(key).model)?.links.get(key) ?? [];
  }

  /** The links, in any model, that have this application at their far end. */
  linksTo(key: ApplicationKey): Link[] {
    const { model } = splitKey(key);
    const near = this.links(key).flatMap(({ record, remote }) =>
      remote.application && !record.foreign ? this.links(remote.application).filter(({ id }) => id === record.id) : [],
    );
    return [...near, ...this.foreignLinksTo(model).filter(({ remote }) => remote.application === key)];
  }

  /** The links that other models have to this one. */
  foreignLinksTo(model: string): Link[] {
    this.#foreign ??= Map.groupBy(
      [...this.#models.values()]
        .flatMap(({ links }) => [...links.values()].flat())
        .filter(({ record }) => record.foreign),
      ({ remote }) => splitKey(remote.application ?? '').model,
    );
    return this.#foreign.get(model) ?? [];
  }

  #set(ledger: Ledger, present: boolean): void {
    if (ledger.kind === 'model') {
      const entry = this.#modelEntry(ledger.name);
      const crosses = (model?: ModelLedger) => model?.relations.some(({ foreign }) => foreign);
      if (crosses(entry.ledger) || crosses(ledger)) this.#foreign = undefined;
      entry.ledger = present ? ledger : undefined;
      entry.links = Map.groupBy(present ? linksOf(ledger) : [], (link) => link.application);
      this.#tidy(ledger.name);
      return;
    }
    const key = ledger.kind === 'unit' ? ledger.application : applicationKey(ledger);
    const entry: ApplicationEntry = this.#applications.get(key) ?? { units: new Map() };
    if (ledger.kind === 'application') entry.stored = present ? ledger : undefined;
    else if (present) entry.units.set(ledger.number, ledger);
    else entry.units.delete(ledger.number);

    const next = (entry.stored?.rolled ?? 0) + 1;
    const outbox = entry.units.values().find((unit) => unit.outbox?.seq === next)?.outbox;
    entry.current = entry.stored && outbox ? rollForward(entry.stored, outbox) : entry.stored;
    this.#setEntry(key, entry);
  }

  #setEntry(key: ApplicationKey, entry: ApplicationEntry): void {
    const { model, name } = splitKey(key);
    const { applications } = this.#modelEntry(model);
    const keys = applications.get(name) ?? new Set();
    if (entry.stored || entry.units.size > 0) {
      this.#applications.set(key, entry);
      applications.set(name, keys.add(key));
      return;
    }
    this.#applications.delete(key);
    keys.delete(key);
    if (keys.size === 0) applications.delete(name);
    this.#tidy(model);
  }

  #modelEntry(name: string): ModelEntry {
    const entry = this.#models.get(name) ?? { links: new Map(), applications: new Map() };
    this.#models.set(name, entry);
    return entry;
  }

  #tidy(model: string): void {
    const entry = this.#models.get(model);
    if (!entry?.ledger && !entry?.applications.size) this.#models.delete(model);
  }
}

/** The index without the means to change it. */
export type Ledgers = Omit<LedgerIndex, 'put' | 'apply' | 'drop'>;
