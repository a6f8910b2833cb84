// `npm run release`.
import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { scratchDir } from '../image/layer.ts';
import { main } from '../process.ts';
import { type Architecture, architectures } from '../tools.ts';
import { Registry } from './registry.ts';
import { release } from './release.ts';
import { committedSource } from './source.ts';

// npm runs scripts in the checkout's root, but a path means what it meant where the command was typed.
const path = (argument: string): string => resolve(process.env.INIT_CWD ?? '.', argument);

/** It grows to about a gigabyte, so it goes even when the run is interrupted. */
function workDir(): string {
  const dir = scratchDir('/var/tmp');
  process.once('exit', dir[Symbol.dispose]);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
  return dir.path;
}

const program = new Command('npm run release --')
  .description("Build this commit's images, chart, install.yaml and command, and push them.")
  .argument('<registry>', 'a host and an optional path, such as registry.example.org/team')
  .option('--values <file>', 'chart values for install.yaml, such as the names of pull Secrets', path)
  .addOption(new Option('--only <architecture>', 'build one image, not both').choices(architectures))
  .option('--plain-http', 'the registry has no TLS', false)
  .showHelpAfterError()
  .action(async (name: string, options: { values?: string; only?: Architecture; plainHttp: boolean }) => {
    const registry = new Registry(name, options);
    const source = committedSource();
    const wanted = options.only ? [options.only] : architectures;
    const folder = await release(source, registry, { architectures: wanted, values: options.values }, workDir());
    const { image, chart, files } = registry.repositories;
    console.log(`Image: ${image}:${source.version}`);
    console.log(`Chart: oci://${chart}:${source.version}`);
    console.log(`Files: ${files}:${source.version}, with a copy in ${folder}`);
  });

await main(async () => void (await program.parseAsync()));
