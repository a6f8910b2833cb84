import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PythonPod } from './python-pod.ts';
import { until } from './scripted-operator.ts';
import { buildAgentOnce } from './test-pod.ts';

buildAgentOnce();

const calm = { calm: 'import decimal\nseen = []\n' };
const hookName = 'os.environ["JUJU_DISPATCH_PATH"].split("/")[1]';

const isRunning = (pid: number): boolean =>
  existsSync(`/proc/${pid}`) && !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));

describe('a forked hook', () => {
  test.for(['folder', 'environment'] as const)('is as a plain one, with its libraries in a %s', async (layout) => {
    const charm = `import atexit, calm, signal
calm.seen.append(${hookName})
variables = {**os.environ, "JUJU_CONTEXT_ID": "", "_": ""}
print("said", os.popen("config-get name").read().strip(), sys.stdin.read(), flush=True)
print("warned", file=sys.stderr)
atexit.register(os.write, 5, b"at exit\\n")
handlers = [str(signal.getsignal(number)) for number in range(1, 32)]
report([calm.seen, variables, sys.argv, sys.path, os.getcwd(), os.listdir("/proc/self/fd"), handlers, __name__])
os.environ["LEFT"] = "behind"
os.chdir("/")
sys.exit(7 if calm.seen == ["go"] else 0)`;
    const python = await PythonPod.start(charm, calm, layout);
    const before = 'exec < <(echo typed) 5>&1 9>$DIR/lock';
    for (const name of ['first', 'second']) await python.run(name, { before });

    const warm = await python.run('go', { before, action: {} });
    const plain = await python.run('go', { before, action: {}, warm: false });
    expect([warm.shared, plain.shared]).toEqual([['calm'], []]);
    expect(warm.value).toEqual(plain.value);
    expect(warm.action).toEqual(plain.action);
    expect(JSON.parse(warm.action?.results ?? '')).toEqual({
      stdout: 'said go typed\n\nat exit\n',
      stderr: 'warned\n',
      'return-code': 7,
    });
  });

  test('has random numbers of its own, also where a library took them as it was imported', async () => {
    const libraries = {
      token_: 'import uuid\nKEY = f"key-{uuid.uuid4()}"',
      copier: 'from token_ import KEY as COPY',
      dice: 'import random\n_generator = random.Random()\ndef roll(): return _generator.random()',
      keeper: 'import os\nKEPT = {"id": [[[os.urandom(8).hex()]]]}',
      deriver: 'from token_ import KEY\nclass Session: name = KEY + "!"',
    };
    const charm = `import random, token_, copier, dice, keeper, deriver
report([random.random(), token_.KEY, copier.COPY, dice.roll(), str(keeper.KEPT), deriver.Session.name])`;
    const python = await PythonPod.start(charm, libraries);
    await python.warmUp();

    const [one, two] = [await python.run('one'), await python.run('two')];
    expect(two.shared).toEqual(['token_', 'copier', 'dice']);
    expect(new Set([...one.value, ...two.value]).size).toBe(10);
    expect([two.value[2], two.value[5]]).toEqual([two.value[1], `${two.value[1]}!`]);
  });

  test('ends with its traceback, or by its signal, and gets the signals that are sent to it', async () => {
    const charm = `import calm, signal
report(None)
if ${hookName} == "raise": raise KeyError("no such")
if ${hookName} == "die": os.kill(os.getpid(), signal.SIGTERM)
if ${hookName} == "catch":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    os.system("kill -USR1 $(cat ../../../../pid)")
    sys.exit(signal.sigwait([signal.SIGUSR1]).value)`;
    const python = await PythonPod.start(charm, calm);
    await python.warmUp();

    for (const name of ['raise', 'die', 'catch']) {
      const options = { action: {}, before: 'echo $$ >$DIR/pid' };
      const [warm, plain] = [await python.run(name, options), await python.run(name, { ...options, warm: false })];
      const ending = ({ outcome, cause, exitCode, action }: typeof warm) => ({ outcome, cause, exitCode, action });
      expect(warm).toMatchObject({ shared: ['calm'], outcome: 'failed' });
      expect(ending(warm)).toEqual(ending(plain));
    }
  });

  test('is killed with its children when its time is up, and otherwise leaves them running', async () => {
    const charm = `import calm, subprocess
child = subprocess.Popen(["sh", "-c", "while [ -e ../../../../script ]; do sleep 0.1; done"])
report([os.getpid(), child.pid])
if ${hookName} == "hang": child.wait()`;
    const python = await PythonPod.start(charm, calm);
    await python.warmUp();
    const left = await python.run('leave');

    const ticket = await python.begin('hang');
    await until(() => existsSync(join(python.pod.dir, 'report')) && python.pod.read('report'));
    const hung = JSON.parse(python.pod.read('report'));
    python.pod.operator.heartbeatReply = { leader: true, abort: 'cancelled' };
    expect(await python.pod.result(ticket)).toMatchObject({ cause: 'cancelled' });
    await until(() => !hung.value.some(isRunning));
    expect([hung.shared, left.shared, isRunning(left.value[1])]).toEqual([['calm'], ['calm'], true]);
  });

  test('flushes the files that it or a library left open, and runs its exit handler once', async () => {
    const journal = `import atexit
files = []
atexit.register(lambda: open("../../../../exits", "a").write("x"))`;
    const charm = `import journal
log = open("../../../../log", "w")
log.write(${hookName})
journal.files.append(open("../../../../journal", "w"))
journal.files[0].write(${hookName})
report(None)`;
    const python = await PythonPod.start(charm, { journal });
    await python.warmUp();
    expect((await python.run('fourth')).shared).toEqual(['journal']);
    expect(['log', 'journal', 'exits'].map((name) => python.pod.read(name))).toEqual(['fourth', 'fourth', 'xxxx']);
  });

  test('ends with the output and the exit code of a plain one, whatever it leaves undone', async () => {
    const charm = `import calm, ctypes
libc = ctypes.CDLL(None)
libc.fdopen.restype = ctypes.c_void_p
libc.fputs(b"buffered in C", ctypes.c_void_p(libc.fdopen(2, b"w")))
print("buffered", end="")
def pending():
    try: yield
    finally: print(", then finished", end="")
report(None)
hook = ${hookName}
if hook == "suspend": next(suspended := pending())
if hook == "exit": sys.exit(3)
if hook == "close": os.close(1)`;
    const python = await PythonPod.start(charm, calm);
    await python.warmUp();
    const endings = {
      end: { stdout: 'buffered', 'return-code': 0 },
      suspend: { stdout: 'buffered, then finished', 'return-code': 0 },
      exit: { stdout: 'buffered', 'return-code': 3 },
      close: { 'return-code': 120 },
    };
    for (const [name, ending] of Object.entries(endings)) {
      const [warm, plain] = [
        await python.run(name, { action: {} }),
        await python.run(name, { action: {}, warm: false }),
      ];
      expect([warm.shared, warm.action]).toEqual([['calm'], plain.action]);
      const stderr = expect.stringMatching(/buffered in C$/);
      expect(JSON.parse(warm.action?.results ?? '')).toEqual({ ...ending, stderr });
    }
  });
});

describe('a library', () => {
  const outside = '../../../../outside';
  /** Each sets `value` so that it is "four" in the hook of that name. */
  const hazards: Record<string, [source: string, reason: string]> = {
    variable: ['import os\nvalue = os.getenv("JUJU_HOOK_NAME")', 'reads JUJU_HOOK_NAME'],
    variables: ['import os\nvalue = dict(os.environ)["JUJU_HOOK_NAME"]', 'reads all the variables'],
    charm_set: ['import os\nvalue = os.getenv("SET_BY_CHARM")', 'reads SET_BY_CHARM'],
    tool: [
      'import os\nos.system("config-get name >../../../../told; echo >>../../../../calls")\nvalue = "four"',
      'runs a command',
    ],
    listener: [
      'import socket\nends = socket.socketpair()\nends[0].send(b"four")\nends[0].close()\nvalue = lambda: ends[1].recv(9).decode()',
      'opens a socket',
    ],
    pipe: ['import os\nends = os.pipe()\nvalue = "four"', 'keeps a file or socket open'],
    worker: [
      'import threading, queue\nasks, answers = queue.Queue(), queue.Queue()\nthreading.Thread(target=lambda: answers.put(asks.get()), daemon=True).start()\ndef value(): asks.put("four"); return answers.get()',
      'starts a thread',
    ],
    reader: [`value = open("${outside}").read()`, 'reads /'],
    looker: [`import os\nvalue = "four" if os.path.exists("${outside}-four") else "no"`, 'reads /'],
    writer: [`open("${outside}-written", "a").write("x")\nvalue = "four"`, 'writes ../'],
    setter: ['import os\nos.environ["SET_BY_LIBRARY"] = "four"\nvalue = lambda: os.getenv("SET_BY_LIBRARY")', 'sets a'],
    talker: ['print("imported")\nvalue = "four"', 'prints'],
    seeder: [
      'import random\nrandom.seed(4)\nvalue = lambda: random.random() == random.Random(4).random() and "four"',
      'seeds',
    ],
    trusting: ['import ssl\ncontext = ssl.create_default_context()\nvalue = "four"', "reads the system's certificates"],
    rebound: ['import os\nvalue = os.urandom(4)\nvalue = "four"', 'takes random numbers'],
    appended: ['import os\nvalue = "four"\nvalue += str(os.getpid())[:0]', 'reads its process id'],
    native: [
      'import ctypes\nget = ctypes.CDLL(None).getenv\nget.restype = ctypes.c_char_p\nvalue = get(b"JUJU_HOOK_NAME").decode()',
      'gives value another value each time',
    ],
    configured: ['import calm\nvalue = calm.seen[0] if calm.seen else "no"', 'gives value another value each time'],
  };
  const bystanders = { indirect: 'from variable import value', needy: 'from own import value' };

  test('is left out if its import has a hazard, and so is all that imports it', async () => {
    const names = [...Object.keys(hazards), ...Object.keys(bystanders)];
    const charm = `import calm, ctypes, queue, random, socket, own
${names.map((name) => `import ${name}`).join('\n')}
values = {name: sys.modules[name].value for name in ${JSON.stringify(names)}}
report({name: value() if callable(value) else value for name, value in values.items()})`;
    const sources = Object.fromEntries(Object.entries(hazards).map(([name, [source]]) => [name, source]));
    const python = await PythonPod.start(charm, { ...calm, ...sources, ...bystanders });
    const prepare = 'printf $JUJU_HOOK_NAME >$DIR/outside; touch $DIR/outside-$JUJU_HOOK_NAME';
    const setUp = `import calm, os\nvalue = os.environ["JUJU_HOOK_NAME"]\ncalm.seen.append(value)\nif value == "four": os.environ["SET_BY_CHARM"] = value`;
    const own = `[ -e lib/own.py ] || { mkdir lib; echo '${setUp}' >lib/own.py; }`;
    const before = `${prepare}; ${own}`;
    for (const name of ['one', 'two', 'three']) await python.run(name, { before });

    const [warm, plain] = [await python.run('four', { before }), await python.run('four', { before, warm: false })];
    expect(warm.shared).toEqual(['calm']);
    expect(warm.value).toEqual(plain.value);
    expect(warm.value).toEqual(Object.fromEntries(names.map((name) => [name, 'four'])));
    const { pod } = python;
    expect([pod.read('told'), pod.read('calls'), pod.read('outside-written')]).toEqual([
      'four\n',
      '\n'.repeat(5),
      'xxxxx',
    ]);
    expect(pod.log.match(/stdout: imported/g)).toHaveLength(5);
    for (const [name, [, reason]] of Object.entries(hazards)) {
      expect(pod.log).toContain(`warm start: ${name} is not shared: it ${reason}`);
    }
  });

  test('is left out if only some hooks import it, or only after the charm has changed something', async () => {
    const patch = (mark: string) => `import calm\ncalm.seen.append("${mark}")`;
    const charm = `import calm
def install():
    import in_function
try:
    import tried, chooser
except ImportError:
    pass
if ${hookName} == "first":
    import in_branch
    install()
sys.path.append("elsewhere")
import after_call
report(calm.seen)`;
    const libraries = {
      ...calm,
      tried: '',
      after_call: '',
      chooser: `import os\nif ${hookName} == "first": import chosen`,
      chosen: patch('chosen'),
      in_function: patch('function'),
      in_branch: patch('branch'),
    };
    const python = await PythonPod.start(charm, libraries);
    expect((await python.run('first')).value).toEqual(['chosen', 'branch', 'function']);
    expect(await python.run('second')).toMatchObject({ shared: ['calm', 'tried'], value: [] });
  });

  test('is left out if it is found only through a finder or a folder that the hook has added', async () => {
    // As `setuptools` replaces `distutils`, and adds the folder of what it vendors.
    const redirector = `import os, sys, importlib.util
hook = ${hookName}
class Finder:
    def find_spec(self, name, *_): return importlib.util.spec_from_loader(name, self) if name == "replaced" else None
    def create_module(self, spec): pass
    def exec_module(self, module): module.value = lambda: "replacement"
sys.meta_path.insert(0, Finder())
sys.path.append(os.path.dirname(__file__) + "/_vendor")`;
    const libraries = { ...calm, redirector, replaced: 'value = lambda: "original"', '_vendor/vendored': '' };
    const charm = 'import calm, redirector, replaced, vendored\nreport(replaced.value())';
    const python = await PythonPod.start(charm, libraries);
    await python.run('first');
    for (const name of ['second', 'third']) {
      expect(await python.run(name)).toMatchObject({ shared: ['calm'], value: 'replacement' });
    }
  });

  test('may hold objects that fail when they are looked into', async () => {
    const odd = `class Keys(dict):
    def __init__(self, items): super().__init__(items); self.__dict__ = self
class Proxy:
    @property
    def __dict__(self): raise RuntimeError("not bound")
keys, proxy = Keys({1: 2}), Proxy()`;
    const python = await PythonPod.start('import odd\nreport(None)', { odd });
    await python.warmUp();
    expect((await python.run('last')).shared).toEqual(['odd']);
  });

  test('is imported again once it, its data, or what would shadow it has changed', async () => {
    const versioned = (number: string) => `import os
try:
    import optional
except ImportError:
    optional = None
value = ["${number}", open(os.path.dirname(__file__) + "/data.py").read(), bool(optional)]`;
    const python = await PythonPod.start('import library\nreport(library.value)', {
      library: versioned('1'),
      data: 'a',
    });
    const expectSeen = async (value: unknown, shared = ['library']) => {
      expect((await python.run('next')).value).toEqual(value);
      expect(await python.run('after')).toMatchObject({ value, shared });
    };
    await expectSeen(['1', 'a', false]);
    python.write('venv/library.py', versioned('1.1'));
    await expectSeen(['1.1', 'a', false]);
    python.write('venv/data.py', 'b');
    await expectSeen(['1.1', 'b', false]);
    python.write('venv/optional.py', '');
    await expectSeen(['1.1', 'b', true]);
    python.write('src/library.py', 'value = "mine"');
    await expectSeen('mine', []);
  });
});

describe('a hook runs the plain way', () => {
  const charm = 'import calm\nmask = os.umask(0)\nreport([os.getppid(), mask, os.getenv("MODE"), sys.argv[1:]])';

  test.for([
    ['another mask', 'umask 077', [0o77, null, []]],
    ['another variable', 'export MODE=other', [0o22, 'other', []]],
    ['other arguments', 'set -- again', [0o22, null, ['again']]],
  ] as const)('when dispatch gives it %s', async ([, before, expected]) => {
    const python = await PythonPod.start(charm, calm);
    for (const name of ['first', 'second']) await python.run(name, { before: 'umask 022' });
    const { shared, value } = await python.run('odd', { before: `umask 022; ${before}` });
    expect([shared, (value as unknown[]).slice(1)]).toEqual([[], expected]);
  });

  test('when the warm process or its files are gone or damaged, and later ones are warm again', async () => {
    const python = await PythonPod.start(charm, calm);
    const folder = join(python.pod.charmDir, '../state/warm');
    await python.warmUp();
    const faults = [
      (server: number) => process.kill(server, 'SIGKILL'),
      () => writeFileSync(join(folder, 'plan'), 'damaged'),
      () => rmSync(folder, { recursive: true }),
    ];
    for (const fault of faults) {
      const { shared, value } = await python.run('before');
      expect(shared).toEqual(['calm']);
      fault(value[0]);
      await python.warmUp();
    }
    expect((await python.run('last')).shared).toEqual(['calm']);
  });

  test('and once, when its fork dies before it begins, or the warm process cannot load', async () => {
    const fragile = 'import os\nos.register_at_fork(after_in_child=lambda: os._exit(1))';
    const counted = 'import fragile\nopen("../../../../runs", "a").write("x")\nreport(None)';
    const python = await PythonPod.start(counted, { fragile });
    await python.warmUp();
    rmSync(join(python.pod.charmDir, '../state/warm/hookline_warm/server.py'));
    python.write('venv/fragile.py', '');
    await python.warmUp();
    expect(python.pod.read('runs')).toBe('xxxxxx');
  });

  test('and once, with no signal blocked, when its stand-in cannot be run', async () => {
    const counted = `import calm, signal
open("../../../../runs", "a").write("x")
report(list(signal.pthread_sigmask(signal.SIG_BLOCK, [])))`;
    const python = await PythonPod.start(counted, calm);
    await python.warmUp();
    rmSync(join(python.pod.charmDir, '../state/warm/shim'));
    expect(await python.run('fourth')).toMatchObject({ shared: [], value: [], outcome: 'succeeded' });
    expect(python.pod.read('runs')).toBe('xxxx');
  });

  test('when the warm process crashes, and no other is started', async () => {
    const fragile = 'import sys, ctypes\nif not hasattr(sys.modules["__main__"], "report"): ctypes.string_at(0)';
    const python = await PythonPod.start('import fragile\nreport(None)', { fragile });
    await python.warmUp();
    expect((await python.run('fourth')).shared).toEqual([]);
    expect(python.pod.log.match(/the warm process did not come up/g)).toHaveLength(1);
  });
});

test('a hook fails, and does not run on, if its warm process is killed under it', async () => {
  const charm = `import calm, signal
report(os.getpid())
if shared and ${hookName} == "orphan":
    os.kill(os.getppid(), signal.SIGKILL)
    signal.pause()`;
  const python = await PythonPod.start(charm, calm);
  await python.warmUp();
  const orphan = await python.run('orphan');
  expect(orphan).toMatchObject({ shared: ['calm'], outcome: 'failed', cause: 'killed by SIGKILL' });
  await until(() => !isRunning(orphan.value));
  expect(await python.run('retry')).toMatchObject({ shared: ['calm'], outcome: 'succeeded' });
});

test('the warm process ends when no hook comes', async () => {
  const python = await PythonPod.start('import calm\nreport(os.getppid())', calm);
  await python.warmUp();
  const { shared, value: server } = await python.run('last');
  expect([shared, isRunning(server)]).toEqual([['calm'], true]);
  await expect.poll(() => isRunning(server), { timeout: 50_000, interval: 500 }).toBe(false);
});
