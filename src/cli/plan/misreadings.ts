/** Values in a manifest that kubectl would change on the way. The operator never sees what was typed. */
import { isNode, isScalar, visit } from 'yaml';
import type { Action } from '../../api/action.ts';
import type { Application } from '../../api/application.ts';
import { own } from '../../api/records.ts';
import { allowsOnly } from '../../charm/action-schemas.ts';
import { isTextOption } from '../../charm/config.ts';
import { type KeepText, scalarValue } from '../../charm/yaml.ts';
import { acceptedRevision } from '../../lifecycle/ledger/ledger.ts';
import type { LedgerIndex } from '../../lifecycle/ledger/ledger-index.ts';
import { type Entry, isOurs, type Problem, problemAt } from '../manifests/manifests.ts';
import { partOf, respelled } from '../manifests/reading.ts';
import type { World } from './world.ts';

/**
 * The spec field that the charm has a schema for (`config` or `params`), and a test for the paths in it that take text.
 */
function describedField({ object }: Entry, ledgers: LedgerIndex): [field: string, wantsText: KeepText] | undefined {
  const { namespace = '', name } = object.metadata;
  const action = object.kind === 'Action' ? (object as Action).spec : undefined;
  const app = ledgers.named(namespace, action?.unit.split('/')[0] ?? name);
  if (!app) return undefined;
  const { charm } = acceptedRevision(app);
  if (action) return ['params', (path) => allowsOnly('string', own(charm.actions, action.name), path)];
  return ['config', ([option = '']) => isTextOption(charm, option)];
}

/** Finds unquoted text that kubectl would read as something else. No message quotes it, as it may be a password. */
function misreadValues(entry: Entry, ledgers: LedgerIndex): Problem[] {
  const [field, wantsText] = describedField(entry, ledgers) ?? [];
  if (!field || !wantsText) return [];
  return respelled(partOf(entry.document, [...entry.path, 'spec', field]))
    .filter((path) => wantsText(path))
    .map((path) => ['spec', field, ...path])
    .map((path) => problemAt(entry, path, `${path.join('.')} is text, which kubectl would change: quote it`));
}

/** Finds keys that kubectl would change. It parses a key as a value and prints it again, so `n` becomes `false`. */
function misreadKeys(entry: Entry): Problem[] {
  const spec = entry.document.tree.getIn([...entry.path, 'spec'], true);
  const problems: Problem[] = [];
  if (!isNode(spec)) return problems;
  visit(spec, {
    Pair(_, { key }) {
      // A merge key has a symbol for its value.
      if (!isScalar(key) || typeof key.value !== 'string') return;
      const read = String(scalarValue(key, false));
      if (read === key.value) return;
      problems.push(problemAt(entry, ['spec'], `kubectl would read the key ${key.value} as ${read}: quote it`));
    },
  });
  return problems;
}

/**
 * Finds the keys and values that kubectl would change. `ledgers` are as they would be after the change, so that each
 * object is checked against the charm that it would meet.
 */
export function misreadings(entries: Entry[], ledgers: LedgerIndex): Problem[] {
  return entries
    .filter(({ object }) => isOurs(object))
    .flatMap((entry) => [...misreadKeys(entry), ...misreadValues(entry, ledgers)]);
}

/** Warns of changes to large integers. A client-side apply works in floats, so it rounds such a change or misses it. */
export function roundedChanges(entries: Entry[], live: World): Problem[] {
  return entries.flatMap((entry) => {
    const before = entry.object.kind === 'Application' && live.get('Application', entry.object.metadata);
    if (!before) return [];
    return Object.entries((entry.object as Application).spec.config ?? {})
      .filter(([option, value]) => typeof value === 'bigint' && value !== own(before.spec.config ?? {}, option))
      .map(([option]) => {
        const message = `spec.config.${option} is an integer that kubectl apply may round: quote it, or use --server-side`;
        return problemAt(entry, ['spec', 'config', option], message, 'warning');
      });
  });
}
