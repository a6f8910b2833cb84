/** Juju's `logging-config`, such as `<root>=WARNING;unit=DEBUG`. Pods log everything, and `debug-log` filters by it. */
import { levels } from '../../views/hook-log.ts';

export const levelNamed = (text: string): string | undefined =>
  levels.find((level) => level === text.toUpperCase().replace(/^WARN$/, 'WARNING'));

/** The least level of each module. The root's name is empty. */
export function parseLogging(text: string): Map<string, string> {
  const parts = text.split(/[;:]/).filter((part) => part.trim());
  return new Map(
    parts.map((part) => {
      const [, module = '', word = ''] = /^\s*(?:(\S+?)\s*=)?\s*(\S*)\s*$/.exec(part) ?? [];
      const level = levelNamed(word);
      if (!level)
        throw new Error(`cannot read ${JSON.stringify(part)} in logging-config: write MODULE=LEVEL, as in unit=DEBUG`);
      return [module.replace('<root>', ''), level];
    }),
  );
}

/** A module takes its level from the nearest one above it. */
export function levelOf(config: Map<string, string>, module: string): string {
  return config.get(module) ?? (module ? levelOf(config, module.replace(/\.?[^.]*$/, '')) : 'WARNING');
}
