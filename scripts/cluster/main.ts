// `npm run cluster`.
import { relative, resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { main } from '../process.ts';
import { down, restartApiServer, runInCluster, runningCluster, up } from './cluster.ts';
import { clusterEnvironment, distDir, envFile } from './environment.ts';
import { loadArchive, loadFolder, loadHooklineImage } from './load.ts';
import { changeNode, mostNodes, nodeChanges } from './workers.ts';

// npm runs scripts in the checkout's root, but paths mean what they meant where the command was typed.
const typedIn = process.env.npm_lifecycle_event === 'cluster' ? (process.env.INIT_CWD ?? '.') : '.';
const path = (argument: string): string => resolve(typedIn, argument);

function nodeCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= mostNodes) return Number(text);
  throw new InvalidArgumentError(`Give a number from 1 to ${mostNodes}.`);
}

const program = new Command('npm run cluster').description("This checkout's local cluster.").enablePositionalOptions();
let exitStatus = 0;

program
  .command('up')
  .description('start it if need be, then build this checkout and install or upgrade it')
  // Without `--` before it, npm keeps the flag and leaves this variable in its place.
  .option('--bare', 'leave Hookline out', process.env.npm_config_bare === 'true')
  .option('--nodes <count>', 'add nodes until there are this many', nodeCount, 1)
  .action(async (options: { bare: boolean; nodes: number }) => {
    await up(options);
    console.error(`The cluster is up. To use it in this shell:  . ${relative(typedIn, envFile)}`);
  });

program.command('down').description('remove it and all its data').action(down);

program
  .command('run')
  .description('run a command in its network, where pod and Service addresses work')
  .argument('<command>')
  .argument('[arguments...]')
  .passThroughOptions()
  .action(async (command: string, args: string[]) => {
    exitStatus = await runInCluster([command, ...args], path('.'));
  });

program.command('restart-api').description('kill the API server, and wait until it is back').action(restartApiServer);

program
  .command('node')
  .description('cut a node off or pull its plug, or undo that')
  .addArgument(new Argument('<change>').choices(nodeChanges))
  .argument('<name>', 'node-2 or a later one')
  .action(changeNode);

program
  .command('image')
  .description('load a folder as an image')
  .argument('<name>', 'such as localhost/example:1')
  .argument('<rootfs>')
  .argument('[entrypoint...]')
  .passThroughOptions()
  .action((name: string, rootfs: string, entrypoint: string[]) =>
    loadFolder(runningCluster(), name, path(rootfs), entrypoint),
  );

program
  .command('load')
  .description('load a Docker or OCI image archive')
  .argument('<archive>')
  .action((archive: string) => loadArchive(runningCluster(), path(archive)));

program
  .command('hookline-image')
  .description('load another Hookline image without installing it, and print its name')
  .option('--dist <folder>', 'the build to put in it', path, distDir)
  .option('--source <folder>', 'the source tree of that build, if not this checkout', path)
  .option('--tag <tag>', 'by default, one derived from its content')
  .action(async (options: { dist: string; source?: string; tag?: string }) => {
    const cluster = runningCluster();
    const pebble = clusterEnvironment().HOOKLINE_PEBBLE || undefined;
    const { repository, tag } = await loadHooklineImage(cluster, { ...options, pebble });
    console.log(`${repository}:${tag}`);
  });

await main(async () => {
  await program.parseAsync();
  return exitStatus;
});
