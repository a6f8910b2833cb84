import { expect } from 'vitest';
import { until } from '../support/cluster.ts';
import { test } from '../support/model.ts';

const files = {
  'metadata.yaml': 'name: web\n',
  'config.yaml': 'options: {round: {type: int, default: 0}}\n',
  dispatch: '#!/bin/sh\nPYTHONPATH=venv exec python3 src/charm.py\n',
  'venv/library.py': '',
  'src/charm.py': `import glob, os, sys
compiled = [os.stat(path).st_ino for path in glob.glob("venv/__pycache__/library.*")]
way = "warm" if "library" in sys.modules else "plain"
import library
kept = compiled == [os.stat(library.__cached__).st_ino]
print("ran", os.environ["JUJU_HOOK_NAME"], way, "with bytecode" if kept else "compiling", flush=True)
os.system("status-set active")
`,
};

test("hooks start warm until that is turned off, and a new pod has its own application's bytecode", async ({
  model,
}) => {
  const ran = async (unit: string) => (await model.logs(unit)).match(/(?<=stdout: ran ).*/g) ?? [];
  await model.apply(model.application('web', {}, { charm: { files } }));
  await model.ready();
  expect(await ran('web/0')).toEqual([
    'install plain compiling',
    'leader-elected warm with bytecode',
    'config-changed warm with bytecode',
    'start warm with bytecode',
  ]);

  await model.change('web', { scale: 2 });
  await model.apply(model.application('other', {}, { charm: { files } }));
  await model.ready();
  expect((await ran('web/1'))[0]).toBe('install plain with bytecode');
  expect((await ran('other/0'))[0]).toBe('install plain compiling');

  const pods = await model.podUids();
  await model.change('web', { charm: { warmStart: false }, config: { round: 1 } });
  await until(async () => expect((await ran('web/0')).slice(4)).toEqual(['config-changed plain with bytecode']));
  expect(await model.podUids()).toEqual(pods);
});
