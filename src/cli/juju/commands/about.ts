import manifest from '../../../../package.json' with { type: 'json' };
import { jujuVersion } from '../../../charm/version.ts';
import { visibleModels } from '../../cluster/models.ts';
import { table } from '../../terminal/terminal.ts';
import { controllerUuid } from '../controller.ts';
import { checkController, cloud, controllerName, user } from '../names.ts';
import { print } from '../output.ts';
import { type Options, openModel } from '../session.ts';

export async function version(options: Options & { all?: boolean }): Promise<void> {
  const system = process.platform === 'linux' ? 'genericlinux' : process.platform;
  const version = `${jujuVersion}-${system}-${process.arch.replace('x64', 'amd64')}`;
  if (options.all) print(options, { version, hookline: manifest.version });
  else print(options, version, () => `${version}\n`);
}

export async function whoami(options: Options): Promise<void> {
  const who = { controller: controllerName(), model: (await openModel(options)).namespace, user };
  print(options, who, () => `Controller:  ${who.controller}\nModel:       ${who.model}\nUser:        ${who.user}\n`);
}

async function describeController(options: Options) {
  const session = await openModel(options);
  const [uuid, all] = await Promise.all([controllerUuid(session), visibleModels(session)]);
  return { details: { uuid, cloud, 'agent-version': jujuVersion }, all, current: `${user}/${session.namespace}` };
}

export async function controllers(options: Options): Promise<void> {
  const { details, all, current } = await describeController(options);
  const name = controllerName();
  const entry = { ...details, 'current-model': current, user, access: 'superuser', 'model-count': all.length };
  print(options, { controllers: { [name]: entry }, 'current-controller': name }, () =>
    table(
      ['Controller', 'Model', 'Cloud/Region', 'Models', 'Version'],
      [[`${name}*`, current, cloud, `${all.length}`, jujuVersion]],
    ),
  );
}

export async function showController(options: Options, name: string | undefined): Promise<void> {
  checkController(name);
  const { details, all, current } = await describeController(options);
  const byName = all.map(({ metadata, status }) => [metadata.name, { uuid: status?.uuid, 'model-uuid': status?.uuid }]);
  const entry = {
    details: { ...details, 'controller-uuid': details.uuid },
    models: Object.fromEntries(byName),
    'current-model': current,
    account: { user, access: 'superuser' },
  };
  print(options, { [controllerName()]: entry });
}
