/** Declares the commands and nothing else. Each one's code is loaded when it runs, which keeps `--help` quick. */
import { Command } from 'commander';

const program = new Command('hookline')
  .description('Run Juju charms on Kubernetes.')
  .option('-n, --namespace <model>', "the model; by default the context's namespace")
  .option('--context <name>', 'the kubeconfig context')
  .option('--kubeconfig <file>', 'the kubeconfig file');

program
  .command('status')
  .description("show the model's applications, units and relations")
  .action(async () => (await import('./commands/status.ts')).status(program.opts()));

await program.parseAsync().catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exit(1);
});
