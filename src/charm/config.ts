import type { ConfigValue } from '../protocol/job.ts';
import { type Charm, CharmError } from './charm.ts';
import { coerce, hasType, typeNames } from './coerce.ts';
import { quote } from './quote.ts';
import { suggest } from './suggest.ts';

/** The user's own values, each as its option's type. A value may come from a Secret, so no message repeats one. */
export function checkConfig(charm: Charm, given: Record<string, unknown>): Record<string, ConfigValue> {
  const values: [string, ConfigValue][] = [];
  for (const [name, raw] of Object.entries(given)) {
    const option = Object.hasOwn(charm.options, name) ? charm.options[name] : undefined;
    if (!option) {
      throw new CharmError(
        `unknown option ${quote(name)} for charm ${charm.name}; ${suggest(name, Object.keys(charm.options))}`,
      );
    }
    if (raw === null || raw === undefined) continue;
    const value = coerce(option.type, raw);
    if (value === undefined) {
      throw new CharmError(
        `option ${quote(name)} has the type ${option.type}, so its value must be ${typeNames[option.type]}`,
      );
    }
    values.push([name, value]);
  }
  return Object.fromEntries(values);
}

/** Whether the charm takes the option's value as text. */
export const isTextOption = ({ options }: Charm, name: string): boolean => options[name]?.type === 'string';

/**
 * Every option of this charm, null when unset. During an upgrade an old pod runs an old revision against values that
 * were checked for the new one, so values that do not fit are passed over rather than refused.
 */
export function effectiveConfig(charm: Charm, values: Record<string, ConfigValue>): Record<string, ConfigValue | null> {
  return Object.fromEntries(
    Object.entries(charm.options).map(([name, option]) => {
      const value = values[name];
      return [name, hasType(option.type, value) ? value : (option.default ?? null)];
    }),
  );
}
