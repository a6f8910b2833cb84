/**
 * Declares the commands and their flags. Each is a function in commands/, which reads its arguments, calls operations/
 * and prints the result. That code is loaded only when it runs, which keeps `--help` quick.
 */
import { Argument, Command, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import {
  arch,
  charmhubUrl,
  choiceAmong,
  count,
  duration,
  fetching,
  files,
  nonEmpty,
  oneOf,
  output,
  port,
  removing,
  repeated,
  saving,
  stateNamespace,
  writing,
} from './arguments/arguments.ts';

export const program: Command = new Command('hookline')
  .description('Run Juju charms on Kubernetes.')
  .version(manifest.version)
  .option('-n, --namespace <model>', "the model; by default the context's namespace", nonEmpty)
  .option('--context <name>', 'the kubeconfig context', nonEmpty)
  .option('--kubeconfig <file>', 'the kubeconfig file', nonEmpty)
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() });

type Handler = (options: never, ...operands: never[]) => Promise<void>;

function command(usage: string, description: string, load: () => Promise<Handler>, shared: Option[] = []): Command {
  const declared = program.command(usage, { hidden: usage.startsWith('__') }).description(description);
  for (const option of shared) declared.addOption(option);
  return declared.action(async () => {
    const handler = await load();
    await handler(declared.optsWithGlobals() as never, ...(declared.processedArgs as never[]));
  });
}

const trustLevels = ['None', 'Namespace', 'Cluster'];
const exposeTypes = ['LoadBalancer', 'NodePort', 'Ingress'];

program.commandsGroup('Looking:');

command(
  'status',
  "show the model's applications, units and relations",
  async () => (await import('./commands/status.ts')).status,
  [output()],
).option('-w, --watch', 'show each change, until Ctrl-C');

command(
  'why [application-or-kind/name]',
  'explain why an application, a relation or the model is not Ready',
  async () => (await import('./commands/why.ts')).why,
  [output()],
);

command(
  'history <unit>',
  "list a unit's latest hooks, with their durations",
  async () => (await import('./commands/history.ts')).history,
  [output()],
);

command(
  'logs [units-or-applications...]',
  'print hook output, merged over units',
  async () => (await import('./commands/logs.ts')).logs,
  [oneOf('--level <level>', 'leave out quieter lines', ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'])],
)
  .option('-f, --follow', 'keep printing, from new pods too')
  .option('-c, --container <name>', 'another container of the pods', 'charm')
  .option('--tail <lines>', 'only the last lines of each unit', count)
  .option('--since <duration>', 'only lines this recent', duration);

command(
  'show-relation <relation>',
  "show a relation's databags; takes a name, an id, or APP:PEERS",
  async () => (await import('./commands/show-relation.ts')).showRelation,
  [output(), stateNamespace()],
);

command('graph', 'print the model as a Mermaid flowchart', async () => (await import('./commands/graph.ts')).graph);

command(
  'dashboard',
  'serve a live, read-only page of your models, until Ctrl-C',
  async () => (await import('./commands/dashboard.ts')).dashboard,
)
  .option('--port <number>', 'a fixed port on 127.0.0.1, if nobody else uses this machine; by default a free one', port)
  .option('--no-open', 'do not open a browser');

command(
  'wait <kind/name...>',
  'wait for a StatefulSet, Application, Relation or Model',
  async () => (await import('./commands/wait.ts')).wait,
).option('--timeout <duration>', 'give up after this long; by default never', duration);

program.commandsGroup('Doing:');

command(
  'add-model <name>',
  'create a Model, and its namespace if need be',
  async () => (await import('./commands/add-model.ts')).addModel,
  [
    oneOf('--allow-trust <level>', 'the most trust that its applications may ask for', trustLevels),
    oneOf('--removal-storage <decision>', 'what a removal does with volumes', ['Release', 'Destroy']),
    ...writing(),
  ],
)
  .option(
    '--allow-expose <types>',
    `how they may be exposed: ${exposeTypes.join(',')} or some of them, or ''`,
    (text) =>
      text
        .split(',')
        .filter(Boolean)
        .map((type) => choiceAmong(exposeTypes, type)),
  )
  .option('--allow-ingress-host <host>', 'a host or *.DOMAIN that their Ingresses may have; repeatable', repeated)
  .option('--update-status-interval <duration>', 'how often update-status fires', duration);

command(
  'deploy <charm> [application]',
  'run a Charmhub name, a .charm or a folder; again, to refresh',
  async () => (await import('./commands/deploy.ts')).deploy,
  [oneOf('--trust <level>', "the charm's rights in Kubernetes", trustLevels), charmhubUrl(), arch(), ...writing()],
)
  .option('--scale <units>', 'how many units', count)
  .option('--config <option=value>', 'set an option; repeatable', repeated)
  .option('--resource <name=source>', 'an image, a ./file, or a Charmhub revision; repeatable', repeated)
  .option('--storage <store=size[,class]>', 'such as data=10Gi,fast; repeatable', repeated)
  .option('--channel <channel>', 'a Charmhub channel, such as 14/stable')
  .option('--revision <number>', 'a Charmhub revision', count)
  .option('--base <base>', 'which Charmhub build, such as ubuntu@24.04')
  .option('--base-image <image>', "the charm container's image")
  .addOption(
    new Option('--watch', 'bring each save in the folder to the running units, until Ctrl-C').conflicts([
      'dryRun',
      'wait',
      'output',
      'channel',
      'revision',
      'base',
    ]),
  )
  .option('--switch', 'replace a charm of another name, which gets its volumes and secrets');

command(
  'config <application> [option[=value]...]',
  "show or set an application's options",
  async () => (await import('./commands/config.ts')).config,
  [stateNamespace(), ...writing()],
)
  .option('--reset <option>', 'go back to the default; repeatable', repeated)
  .option('--file <path>', 'set the options in a YAML file, or - for stdin');

command(
  'scale <application>',
  'set the number of units',
  async () => (await import('./commands/scale.ts')).scale,
  writing(),
).argument('<units>', '', count);

command(
  'trust <application>',
  "set a charm's rights in Kubernetes; None takes them away",
  async () => (await import('./commands/trust.ts')).trust,
  writing(),
)
  .addArgument(new Argument('<level>').choices(trustLevels).argParser((text) => choiceAmong(trustLevels, text)))
  .option('--cluster-role <name>', 'bind this ClusterRole too, and no others; repeatable', repeated);

command(
  'expose <application>',
  'make the ports that a charm opens reachable from outside',
  async () => (await import('./commands/expose.ts')).expose,
  [oneOf('--type <type>', 'at first LoadBalancer, or Ingress with --host', exposeTypes), ...writing()],
)
  .option('--port <number>', 'this port, open or not; repeatable', (text, before: number[] = []) => [
    ...before,
    count(text),
  ])
  .option('--annotation <key=value>', 'for the Service or the Ingress; repeatable', repeated)
  .option('--class <name>', 'an IngressClass, or a load balancer class')
  .option('--source-range <cidr>', 'who may reach the load balancer; repeatable', repeated)
  .option('--host <name>', "the Ingress's host")
  .option('--path <prefix>', "the Ingress's path")
  .option('--tls-secret <name>', "a Secret with the host's certificate");

command(
  'unexpose <application>',
  'take expose back',
  async () => (await import('./commands/expose.ts')).unexpose,
  writing(),
);

command(
  'integrate <application[:endpoint]> <application[:endpoint]>',
  'relate two applications',
  async () => (await import('./commands/integrate.ts')).integrate,
  writing(),
)
  .alias('relate')
  .option('--name <name>', "the Relation's name; by default made from its ends");

command(
  'run <unit> <action> [parameter=value...]',
  'run an action and print its results; Ctrl-C cancels it',
  async () => (await import('./commands/run.ts')).run,
  [output(), stateNamespace()],
)
  .option('--params <path>', 'parameters in a YAML file, or - for stdin')
  .option('--param-from <parameter=secret[:key]>', 'a value from a readable Secret; repeatable', repeated)
  .option('--param-uri <parameter=secret>', "a readable Secret's URI, granted for this run; repeatable", repeated)
  .option('--string-args', 'take every value as text')
  .option('--timeout <duration>', 'kill the action after running this long', duration)
  .option('--detach', "print the Action's name, and do not follow it")
  .option('--dry-run', 'print the manifest, and change nothing');

command(
  'exec <unit> <command...>',
  'run a command in a hook context: exec web/0 -- config-get',
  async () => (await import('./commands/exec.ts')).exec,
)
  .option('-i, --stdin', 'pass stdin to the command')
  .option('-t, --tty', 'run it on this terminal: exec -t web/0 bash')
  .option('--relation <id>', 'as in a hook of this relation')
  .option('--remote-unit <unit>', 'as in a hook about this unit');

command('resolve <unit>', 'run a failed hook again now', async () => (await import('./commands/resolve.ts')).resolve)
  .option('--skip', 'count it as done instead')
  .option('--abandon', 'let a unit that is leaving go, without the rest of its hooks')
  .option('--timeout <duration>', 'give up waiting after this long', duration, '10m');

command(
  'interrupt <unit>',
  'end a hook that hangs, and keep the pod',
  async () => (await import('./commands/interrupt.ts')).interrupt,
)
  .option('--skip', 'count it as done, instead of as failed')
  .option('--timeout <duration>', 'give up waiting after this long', duration, '1m');

command(
  'remove <application-or-kind/name...>',
  'remove applications, relations or actions',
  async () => (await import('./commands/remove.ts')).remove,
  removing(),
);

command(
  'destroy-model',
  'remove a Model and all in it; its namespace stays',
  async () => (await import('./commands/destroy-model.ts')).destroyModel,
  removing(),
).argument('<name>', '', nonEmpty);

command(
  'backup <file-or-location>',
  "save the model's objects and ledgers to a file, a folder or s3://BUCKET/PREFIX; - is stdout",
  async () => (await import('./commands/backup.ts')).backup,
  saving(),
).option('-A, --all-models', 'save every model, to a folder or a bucket');

command(
  'backups <location>',
  'list the backups in a folder or a bucket',
  async () => (await import('./commands/backups.ts')).backups,
  [output()],
);

command(
  '__scheduled-backup <location> [models...]',
  "what the chart's backup jobs run",
  async () => (await import('./commands/backup.ts')).scheduledBackup,
  saving(),
).option('--survey', 'save nothing, and only record what other clusters have left there');

command(
  'restore <file-or-location>',
  "bring back a model, or a live one's lost ledgers, from a backup; - is stdin",
  async () => (await import('./commands/restore.ts')).restore,
  [stateNamespace()],
)
  .option('-i, --identity <path>', 'decrypt with the age private key in this file; repeatable', repeated)
  .option('-A, --all-models', 'bring back every model in the folder or bucket')
  .option('--paused', 'leave it paused, to look before any hook runs')
  .option('--allow-missing-volumes', "go on although this cluster lacks some of the backup's PersistentVolumes")
  .option('--no-wait', 'do not wait until it is Ready')
  .option('--timeout <duration>', 'give up waiting after this long', duration);

command(
  'adopt',
  'take over a live Juju model in place, with one restart of each pod',
  async () => (await import('./commands/adopt.ts')).adopt,
  [output(), stateNamespace()],
)
  .option('--dump <file>', 'the output of `juju dump-model`; - is stdin', nonEmpty)
  .option('--dry-run', 'say what would be carried over and what cannot be; with -o, print the manifests')
  .option('--backup <file>', 'where to write the backup; by default MODEL-from-juju.yaml', nonEmpty)
  .option('--juju-user <name>', "a further Kubernetes user that Juju's controller acts as", repeated)
  .option('--timeout <duration>', 'give up waiting for one step after this long', duration, '10m')
  .addOption(
    new Option('--undo', 'give the model back to Juju, if no pod has been replaced').conflicts(['dryRun', 'output']),
  );

program.commandsGroup('Secrets:');

// A grant runs no hook, so there is nothing more to wait for.
const granting = (): Option[] => [stateNamespace(), ...writing().filter(({ long }) => long !== '--wait')];

command(
  'secrets',
  "list the model's readable Secrets, and its charms' own secrets",
  async () => (await import('./commands/secrets.ts')).secrets,
  [output(), stateNamespace()],
);

command(
  'show-secret <secret>',
  "show a secret's revisions and grants; takes a name, a label or a URI",
  async () => (await import('./commands/secrets.ts')).showSecret,
  [output(), stateNamespace()],
)
  .option('--reveal', 'print its content too')
  .option('--revision <number>', 'that of an earlier revision', count);

command(
  'add-secret <name> [key[#base64|#file]=value...]',
  'create a readable Secret, and print its URI',
  async () => (await import('./commands/secrets.ts')).addSecret,
  [output()],
)
  .option('--file <path>', 'keys and values in a YAML file, or - for stdin')
  .option('--description <text>', 'what it is for')
  .option('--dry-run', 'print the manifest, and change nothing');

command(
  'update-secret <secret> [key[#base64|#file]=value...]',
  'replace all its keys, as a new revision',
  async () => (await import('./commands/secrets.ts')).updateSecret,
  [stateNamespace()],
)
  .option('--file <path>', 'keys and values in a YAML file, or - for stdin')
  .option('--description <text>', 'what it is for')
  .option('--auto-prune', 'keep no earlier revisions, from now on')
  .option('--no-auto-prune', 'keep them again')
  .option('--timeout <duration>', 'give up waiting for its applications after this long', duration);

command(
  'remove-secret <secret>',
  'revoke a readable Secret from all, and delete it',
  async () => (await import('./commands/secrets.ts')).removeSecret,
  [stateNamespace()],
)
  .option('--revision <number>', 'only this revision', count)
  .option('--timeout <duration>', 'give up waiting for its applications after this long', duration);

command(
  'grant-secret <secret> <applications...>',
  'let charms read a secret by its URI',
  async () => (await import('./commands/secrets.ts')).grantSecret,
  granting(),
);

command(
  'revoke-secret <secret> <applications...>',
  'take that back',
  async () => (await import('./commands/secrets.ts')).revokeSecret,
  granting(),
);

program.commandsGroup('Writing a charm:');

command(
  'debug-hooks <unit> [hooks-or-actions...]',
  'get a shell in place of each hook or action',
  async () => (await import('./commands/debug.ts')).debug,
  [stateNamespace()],
);

command(
  'debug-code <unit> [hooks-or-actions...]',
  'run each hook or action on this terminal, where ops starts pdb',
  async () => (await import('./commands/debug.ts')).debug,
  [stateNamespace()],
).option('--at <breakpoints>', 'JUJU_DEBUG_AT: all, hook, or names with commas between', 'all');

command(
  'discard-edits <application>',
  'go back to the deployed charm, after deploy --watch',
  async () => (await import('./commands/discard-edits.ts')).discardEdits,
)
  .option('--wait', 'wait until it is Ready')
  .option('--timeout <duration>', 'give up waiting after this long', duration);

program.commandsGroup('Before a merge:');

command(
  'plan',
  'say which hooks, restarts and volumes a change would bring',
  async () => (await import('./commands/plan.ts')).plan,
  [files(), output(), stateNamespace(), ...fetching()],
).option('--prune', "count as deleted what the files' models hold and the files do not");

command(
  'check',
  'validate manifests against their charms, with no cluster',
  async () => (await import('./commands/check.ts')).check,
  [files(), output(), ...fetching()],
)
  .option('--kubernetes-version <version>', "for charms' `assumes`", '1.34')
  .option('--argocd', "warn of Argo CD's traps, even if no manifest mentions it");

command(
  'pin',
  'write current revisions and digests into manifests',
  async () => (await import('./commands/pin.ts')).pin,
  [files(), ...fetching()],
).option('--dry-run', 'print the result, and change no file');

command(
  'import-bundle <bundle.yaml>',
  'print a Juju bundle as manifests',
  async () => (await import('./commands/import-bundle.ts')).importBundle,
  [output(), oneOf('--trust <level>', 'what `trust: true` becomes', trustLevels.slice(1)).default('Cluster')],
)
  .option('--overlay <file>', 'merge this over the bundle; repeatable', repeated)
  .option('--strict', 'exit 1 if anything is not carried over');

program.commandsGroup('Commands:');

command(
  'completion',
  'print a completion script: source <(hookline completion bash)',
  async () => (await import('./commands/completion.ts')).completion,
).addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']));

program
  .command('__complete <line>', { hidden: true })
  .action(async (line: string) => (await import('./commands/complete.ts')).complete(program, line));
