import { Argument, Command } from 'commander';
import type { Figure } from './figure.ts';

/** Each connects to the cluster as it loads. The largest come last, so that they leave nothing behind for the others. */
export const suites = {
  cli: () => import('./cli.ts'),
  hooks: () => import('./hooks.ts'),
  start: () => import('./start.ts'),
  python: () => import('./python.ts'),
  watch: () => import('./watch.ts'),
  takeover: () => import('./takeover.ts'),
  applications: () => import('./applications.ts'),
  fleet: () => import('./fleet.ts'),
} satisfies Record<string, () => Promise<{ measure(share: number): AsyncIterable<Figure> }>>;

export interface Arguments {
  suites: (keyof typeof suites)[];
  json: boolean;
  share: number;
}

export function parseArguments(): Arguments {
  const names = Object.keys(suites) as Arguments['suites'];
  const program = new Command('npm run bench --')
    .description('Prints each figure beside its floor from the same run.')
    .addArgument(new Argument('[suites...]', 'by default, all').choices(names))
    .option('--json', 'print the figures as JSON, at the end', false)
    .option('--small', 'a tenth of the applications and of the fleet', false)
    .parse();
  const { json, small } = program.opts();
  const chosen = names.filter((name) => program.args.length === 0 || program.args.includes(name));
  return { suites: chosen, json, share: small ? 0.1 : 1 };
}
