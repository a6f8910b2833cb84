/**
 * Declares Juju's commands and their flags. Each is a function in commands/, which is loaded only when it runs, because
 * a test suite starts this program every second.
 */
import { type Command, Option } from 'commander';
import { durationMs } from '../../api/quantities.ts';
import { jujuVersion } from '../../charm/version.ts';
import { count, repeated } from '../arguments/arguments.ts';
import { checkRefusals, commaList, formats, goDuration, JujuCommand, refused, UsageError } from './flags.ts';
import { refusalOf } from './refusals.ts';

const hidden = (flags: string): Option => new Option(flags).hideHelp();

export const program: Command = new JujuCommand('hookline-juju')
  .description(`Juju ${jujuVersion}'s command line, for Hookline.`)
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError: () => {} })
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .helpCommand(true)
  .option('--version', "print Juju's version")
  .usage('<command> [options]')
  .argument('[words...]')
  .passThroughOptions()
  .action(async ([name]: string[], options: { version?: boolean }) => {
    if (options.version) return (await import('./commands/about.ts')).version({});
    if (name === undefined) return program.outputHelp();
    const reason = refusalOf(name);
    if (reason) throw new Error(`${name} is not supported: ${reason}`);
    throw new UsageError(`${JSON.stringify(name)} is not a juju command; see \`juju help\``);
  });

type Handler = (options: never, ...operands: never[]) => Promise<void>;
type Load = () => Promise<Handler>;

function command(usage: string, description: string, load: Load, shared: Option[] = []): Command {
  const declared = program.command(usage).description(description);
  const common = [
    ...['-q, --quiet', '-v, --verbose', '--color', '--no-color', '-B, --no-browser-login'].map(hidden),
    ...['--debug', '--show-log'].map((flag) => hidden(flag).implies({ verbose: true })),
  ];
  for (const option of [...shared, ...common]) declared.addOption(option);
  return declared.action(async () => {
    checkRefusals(declared);
    const { color } = declared.opts();
    if (color !== undefined) process.env[color ? 'FORCE_COLOR' : 'NO_COLOR'] = '1';
    const handler = await load();
    await handler(declared.opts() as never, ...(declared.processedArgs as never[]));
  });
}

const modelCommand = (usage: string, description: string, load: Load, shared: Option[] = []): Command =>
  command(usage, description, load, [new Option('-m, --model <model>', 'by default the current one'), ...shared]);

const controller = (): Option => hidden('-c, --controller <name>');
const noPrompt = (): Option => new Option('--no-prompt', 'do not ask');
const utc = (): Option => new Option('--utc', 'write times as ISO 8601; they are always in UTC');
const noPlacement = (): Option[] => [
  refused('--attach-storage <ids>', "name released volumes in the Application's spec.storage.STORE.volumes"),
];
const forcing = (): Option[] => [
  new Option('--force', 'pass over failed hooks and cluster errors'),
  new Option('--no-wait', 'with --force, wait for no step and run no hook'),
];
const settings = (): Option[] => [
  new Option('--reset <keys>', 'go back to the defaults').argParser(commaList),
  new Option('--file <path>', 'set the values in a YAML file, or - for stdin'),
];
const charmChoices = (): Option[] => [
  new Option('--channel <channel>', 'a Charmhub channel'),
  new Option('--revision <number>', 'a Charmhub revision').argParser(count),
  new Option('--base <base>', 'such as ubuntu@24.04'),
  new Option('--config <option=value|file>', 'repeatable').argParser(repeated),
  new Option('--resource <name=image|file|revision>', 'repeatable').argParser(repeated),
  new Option('--storage <store=size[,class]>', 'repeatable').argParser(repeated),
  new Option('--trust', 'give the charm all rights in the cluster'),
  hidden('--no-trust'),
  hidden('--bind <bindings>'),
];
const waiting = (otherwise: string): Option =>
  new Option('--wait <duration>', 'give up waiting after this long')
    .argParser((text) => (durationMs(goDuration(text)) > 0 ? text : otherwise))
    .default(otherwise);
const inContainer = (): Option[] => [
  new Option('--container <name>', "one of the pod's containers").default('charm'),
  hidden('--no-host-key-checks'),
  refused('--proxy', "the connection always goes through Kubernetes' API server"),
  refused('--remote', 'it is for pod-spec charms; use --container'),
];

program.commandsGroup('Models:');

const about = () => import('./commands/about.ts');
command(
  'version',
  "print Juju's version",
  async () => (await about()).version,
  formats('smart', 'json', 'yaml'),
).option('--all', "with Hookline's own");
command(
  'whoami',
  'print the controller, model and user',
  async () => (await about()).whoami,
  formats('tabular', 'json', 'yaml'),
);
command('controllers', 'list the one controller', async () => (await about()).controllers, [
  ...formats('tabular', 'json', 'yaml'),
  hidden('--refresh'),
]).alias('list-controllers');
command('show-controller [name]', 'show it', async () => (await about()).showController, formats('yaml', 'json'));

const models = () => import('./commands/models.ts');
command('add-model <name> [cloud]', 'create a Model and its namespace', async () => (await models()).addModel, [
  controller(),
  hidden('--owner <user>'),
  refused('--credential <name>', "the credentials are the kubeconfig's"),
])
  .option('--config <key=value|file>', 'as for model-config; repeatable', repeated)
  .option('--no-switch', 'do not make it the current model');

command(
  'destroy-model <name>',
  'remove a model and all in it',
  async () => (await import('./commands/destroy-model.ts')).destroyModel,
  [
    noPrompt(),
    new Option('--destroy-storage', 'delete the volumes, with their data').conflicts('releaseStorage'),
    new Option('--release-storage', 'keep the volumes'),
    ...forcing(),
  ],
).option('-t, --timeout <duration>', 'with --force, how long each step may wait', goDuration);

command('models', 'list the models', async () => (await models()).listModels, [
  ...formats('tabular', 'json', 'yaml'),
  controller(),
  hidden('--all'),
]).alias('list-models');
modelCommand('show-model [name]', 'show a model', async () => (await models()).showModel, formats('yaml', 'json'));
command('switch [model]', 'choose the current model, or print it', async () => (await models()).switchModel);

const modelConfig = () => import('./commands/model-config.ts');
modelCommand(
  'model-config [key[=value]...]',
  "show or set a model's settings",
  async () => (await modelConfig()).modelConfig,
  [...formats('tabular', 'json', 'yaml'), ...settings()],
);
modelCommand(
  'model-constraints',
  "show a model's constraints",
  async () => (await modelConfig()).modelConstraints,
  formats('constraints', 'json', 'yaml'),
);
modelCommand(
  'set-model-constraints <key=value...>',
  'set them, for applications deployed later',
  async () => (await modelConfig()).setModelConstraints,
);

program.commandsGroup('Applications:');

modelCommand(
  'deploy <charm-or-bundle> [application]',
  'deploy a charm or a bundle',
  async () => (await import('./commands/deploy.ts')).deploy,
  [
    ...charmChoices(),
    ...noPlacement(),
    hidden('--series <series>').conflicts('base'),
    refused('--device <device>', "ask for devices in the Application's spec.pod.containers.NAME.resources"),
    refused('--map-machines <map>', 'there are no machines on Kubernetes'),
  ],
)
  .option('-n, --num-units <units>', 'how many units', count)
  .option('--constraints <constraints>', 'arch, mem, cpu-power, tags and zones; repeatable', repeated)
  .option('--to <label=value>', 'a label of the nodes to run on')
  .option('--overlay <file>', 'merge this over the bundle; repeatable', repeated)
  .option('--force', 'deploy a bundle without the trust that it asks for')
  .option('--dry-run', 'say what would be deployed');

modelCommand(
  'refresh <application>',
  'move to another charm or other resources',
  async () => (await import('./commands/refresh.ts')).refresh,
  [
    ...charmChoices(),
    new Option('--path <charm>', 'a local charm').conflicts(['switch', 'revision', 'channel']),
    new Option('--switch <charm>', 'a charm of another name, or from another source'),
    // These pass checks that Juju makes and Hookline does not, such as that no unit is in error.
    ...['--force', '--force-base', '--force-series', '--force-units'].map(hidden),
  ],
);

const config = () => import('./commands/config.ts');
modelCommand(
  'config <application> [option[=value]...]',
  "show or set an application's options",
  async () => (await config()).config,
  [...formats('yaml', 'json'), ...settings()],
);
modelCommand('trust <application>', 'give a charm all rights in the cluster', async () => (await config()).trust)
  .option('--scope <scope>', 'must be cluster')
  .option('--remove', 'take them away');

const exposing = () => import('./commands/expose.ts');
const noEndpoints = () =>
  refused('--endpoints <endpoints>', 'all of its open ports are exposed alike; `hookline expose --port` chooses some');
modelCommand('expose <application>', 'make it reachable from outside', async () => (await exposing()).expose, [
  noEndpoints(),
  refused('--to-spaces <spaces>', 'Kubernetes has no spaces'),
]).option('--to-cidrs <cidrs>', 'who may reach its load balancer', commaList);
modelCommand('unexpose <application>', 'take expose back', async () => (await exposing()).unexpose, [noEndpoints()]);

const units = () => import('./commands/units.ts');
modelCommand('add-unit <application>', 'add units', async () => (await units()).addUnit, [
  ...noPlacement(),
  refused('--to <placement>', "all of an application's pods are placed alike, by its spec.pod"),
]).option('-n, --num-units <units>', 'how many', count, 1);
modelCommand('remove-unit <application...>', 'remove the highest units', async () => (await units()).removeUnit, [
  hidden('--no-prompt'),
  hidden('--force'),
  refused('--no-wait', "units leave by their application's spec.removal"),
  refused('--destroy-storage', 'k8s models only support --num-units, and a unit that comes back finds its volumes'),
  refused('--dry-run', 'the highest units are the ones that go'),
]).option('--num-units <units>', 'how many', count);
modelCommand('scale-application <application>', 'set the number of units', async () => (await units()).scale).argument(
  '<units>',
  '',
  count,
);
modelCommand('resolved [units...]', 'run failed hooks again', async () => (await units()).resolved)
  .alias('resolve')
  .option('--all', 'of every unit that is in error')
  .option('--no-retry', 'count them as done instead');

modelCommand(
  'remove-application <applications...>',
  'remove applications',
  async () => (await import('./commands/remove-application.ts')).removeApplication,
  [noPrompt(), ...forcing()],
)
  .option('--destroy-storage', 'delete the volumes, which are otherwise released')
  .option('--dry-run', 'say what would be removed');

program.commandsGroup('Relations:');

const relations = () => import('./commands/relations.ts');
modelCommand(
  'integrate <application[:endpoint]> <application[:endpoint]>',
  'relate two applications',
  async () => (await relations()).integrate,
  [refused('--via <subnets>', 'both models are in one cluster, so no address is translated')],
).alias('relate');
modelCommand(
  'remove-relation <id-or-end> [end]',
  'remove a relation',
  async () => (await relations()).removeRelation,
  forcing(),
);

const offers = () => import('./commands/offers.ts');
command(
  'offer <[model.]application:endpoints> [name]',
  'offer endpoints to other models',
  async () => (await offers()).offer,
  [controller()],
);
modelCommand(
  'offers',
  "list a model's offers",
  async () => (await offers()).listOffers,
  formats('tabular', 'json', 'yaml'),
).alias('list-offers');
command('remove-offer <offers...>', 'withdraw offers', async () => (await offers()).removeOffer, [controller()])
  .option('--force', 'and break their relations')
  .option('-y, --yes', 'do not ask');
modelCommand(
  'consume <model.offer> [name]',
  "let this model use another's offer",
  async () => (await offers()).consume,
);
modelCommand('remove-saas <names...>', 'stop using offers', async () => (await offers()).removeSaas, forcing());

program.commandsGroup('Looking:');

const status = () => import('./commands/status.ts');
modelCommand('status [patterns...]', 'show applications and units', async () => (await status()).status, [
  ...formats('tabular', 'json', 'yaml'),
  utc(),
  new Option('--relations', 'list relations in the table'),
  hidden('--integrations').implies({ relations: true }),
  new Option('--storage', 'list volumes in the table'),
  refused('--watch <interval>', 'use `hookline status --watch`'),
]);
modelCommand(
  'storage',
  "list a model's volumes",
  async () => (await status()).storage,
  formats('tabular', 'json', 'yaml'),
).alias('list-storage');

const show = () => import('./commands/show.ts');
modelCommand(
  'show-unit <units...>',
  'show units, with their databags',
  async () => (await show()).showUnit,
  formats('yaml', 'json'),
)
  .option('--endpoint <name>', 'only the relations of this endpoint')
  .option('--related-unit <unit>', "only this unit's databags")
  .option('--app', "only the applications' databags");
modelCommand(
  'show-application <applications...>',
  'show applications',
  async () => (await show()).showApplication,
  formats('yaml', 'json'),
);

modelCommand(
  'debug-log',
  "print the charm containers' logs",
  async () => (await import('./commands/debug-log.ts')).debugLog,
  [
    ...formats('text', 'json').slice(0, 1),
    new Option('-l, --level <level>', 'leave out quieter lines'),
    new Option('--tail', 'keep printing; the default on a terminal'),
    new Option('--no-tail', 'stop at the end'),
    hidden('--utc'),
    refused('--location', "a line's place in the source is not recorded"),
    ...['--include-labels', '--exclude-labels', '--include-label', '--exclude-label'].map((flag) =>
      refused(`${flag} <labels>`, 'lines have no labels'),
    ),
  ],
)
  .option('-i, --include <entity>', 'only this unit or application; repeatable', repeated)
  .option('-x, --exclude <entity>', 'not this one; repeatable', repeated)
  .option('--include-module <module>', 'only this module; repeatable', repeated)
  .option('--exclude-module <module>', 'not this one; repeatable', repeated)
  .option('-n, --lines <count>', 'start with the last lines; 10 by default', count)
  .option('--limit <count>', 'print the last lines and stop; 0 is all', count)
  .option('--replay', 'start from the beginning')
  .option('--date', 'with dates')
  .option('--ms', 'with milliseconds');

program.commandsGroup('In a unit:');

const run = () => import('./commands/run.ts');
modelCommand(
  'run <units-action-and-parameters...>',
  'run an action: run db/0 backup to=s3',
  async () => (await run()).run,
  [
    ...formats('plain', 'json', 'yaml'),
    waiting('60s'),
    new Option('--background', 'do not wait').conflicts('wait'),
    hidden('--utc'),
  ],
)
  .option('--params <path>', 'parameters in a YAML file')
  .option('--string-args', 'take every value as text');
modelCommand('show-task <id>', "wait for an action's results", async () => (await run()).showTask, [
  ...formats('plain', 'json', 'yaml'),
  waiting('60s'),
  hidden('--utc'),
]);
modelCommand(
  'actions <application>',
  "list a charm's actions",
  async () => (await run()).listActions,
  formats('default', 'json', 'yaml'),
)
  .alias('list-actions')
  .option('--schema', 'with their parameters');
modelCommand('cancel-task <ids...>', 'cancel actions', async () => (await run()).cancelTask);

modelCommand(
  'exec <command...>',
  'run a command in a hook context',
  async () => (await import('./commands/exec.ts')).exec,
  [
    ...formats('plain', 'json', 'yaml'),
    waiting('5m'),
    hidden('--app <applications>').argParser(commaList),
    hidden('--utc'),
    hidden('--operator'),
    refused('--machine <machines>', 'there are no machines on Kubernetes'),
    refused('--all', 'it means all machines, and there are none on Kubernetes; use --application'),
    refused('--background', 'a command lasts only as long as its connection'),
    ...['--parallel', '--execution-group <name>'].map((flags) =>
      refused(flags, 'a unit runs one hook or command at a time'),
    ),
  ],
)
  .option('-u, --unit <units>', 'on these units', commaList)
  .option('-a, --application <applications>', 'on all units of these', commaList);

modelCommand(
  'ssh <unit> [command...]',
  "run a shell or a command in a unit's pod",
  async () => (await import('./commands/ssh.ts')).ssh,
  inContainer(),
)
  .option('--pty', 'with a terminal; the default when there is one')
  .addOption(hidden('--no-pty'))
  .passThroughOptions();
modelCommand(
  'scp <paths...>',
  "copy a file or a folder to or from a unit's pod",
  async () => (await import('./commands/scp.ts')).scp,
  inContainer(),
);

program.commandsGroup('Secrets:');

const secrets = () => import('./commands/secrets.ts');
const secretFields = (): Option[] => [
  new Option('--info <text>', 'its description'),
  new Option('--file <path>', 'keys and values in a YAML file'),
];
modelCommand(
  'add-secret <name> [key[#base64|#file]=value...]',
  'add a user secret, and print its URI',
  async () => (await secrets()).addSecret,
  secretFields(),
);
modelCommand(
  'update-secret <secret> [key[#base64|#file]=value...]',
  "replace a user secret's content, name or description",
  async () => (await secrets()).updateSecret,
  [...secretFields(), new Option('--auto-prune', 'keep no earlier revisions'), hidden('--no-auto-prune')],
).option('--name <name>', 'its new name');
modelCommand('remove-secret <secret>', 'remove a user secret', async () => (await secrets()).removeSecret).option(
  '--revision <number>',
  'only this revision',
  count,
);
modelCommand(
  'grant-secret <secret> <applications>',
  'let applications read a user secret',
  async () => (await secrets()).grantSecret,
);
modelCommand('revoke-secret <secret> <applications>', 'take that back', async () => (await secrets()).revokeSecret);
modelCommand(
  'secrets',
  "list users' and charms' secrets",
  async () => (await secrets()).secrets,
  formats('tabular', 'json', 'yaml'),
)
  .alias('list-secrets')
  .option('--owner <tag>', 'only those of one owner, such as application-web or unit-web-0')
  .option('--revisions', 'list their revisions, in JSON and YAML');
modelCommand('show-secret <secret>', 'show a secret', async () => (await secrets()).showSecret, formats('yaml', 'json'))
  .option('--reveal', 'with its content')
  .option('-r, --revision <number>', 'that of an earlier revision', count)
  .option('--revisions', 'list its revisions');

program.commandsGroup('Writing a charm:');

const authoring = () => import('./commands/authoring.ts');
modelCommand(
  'attach-resource <application> <name=file|image>',
  'give a resource other content',
  async () => (await authoring()).attachResource,
);

const inCharmContainer = (): Option[] => [
  refused('--container <name>', 'hooks run in the charm container'),
  ...inContainer().filter(({ long }) => long !== '--container'),
  hidden('--pty'),
];
modelCommand(
  'debug-hooks <unit> [hooks-or-actions...]',
  'get a shell in place of each hook or action',
  async () => (await authoring()).debug,
  inCharmContainer(),
).alias('debug-hook');
modelCommand(
  'debug-code <unit> [hooks-or-actions...]',
  'run each on this terminal, where ops starts pdb',
  async () => (await authoring()).debug,
  inCharmContainer(),
).option('--at <breakpoints>', 'the value of JUJU_DEBUG_AT', 'all');
