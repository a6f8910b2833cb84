import { describe, expect, test } from 'vitest';
import { parseCharm, readCharm } from '../../src/charm/read.ts';
import { writeZip, type ZipItem } from '../../src/charm/zip-writer.ts';
import { charmOf, file, link, refusal, saved } from './fixtures.ts';

const blog = {
  'metadata.yaml': `name: blog
summary: A blog
maintainers: [someone]
charm-user: non-root
assumes:
  - k8s-api
  - any-of: [juju >= 3.4, {all-of: [juju >= 2.9, juju < 3]}]
provides:
  website: http
requires:
  db: {interface: mysql, limit: 1, optional: yes}
  host_info: {interface: juju-info, scope: container, limit: 0}
peers:
  replicas:
    interface: blog_peers
extra-bindings:
  AdminSpace:
containers:
  web:
    resource: image
    uid: 584792
    gid: 0
    mounts: [{storage: uploads, location: /srv}, {storage: cache}]
resources:
  image: {type: oci-image, upstream-source: "blog:6"}
  theme: {filename: theme.zip}
storage:
  uploads: {type: filesystem, minimum-size: 1.5G, multiple: {range: 0-1}}
  cache: {type: filesystem, location: /cache, read-only: on, minimum-size: 100}
`,
  'config.yaml': `options:
  title: {default: "", description: Shown on top}
  port: {type: int, default: 80}
  admin: {type: secret}
  bare:
`,
  'actions.yaml': `backup:
  description: Makes one
  parallel: true
  params:
    description: {type: string, description: Why, default: .}
  required: [description]
  additionalProperties: no
restart:
`,
  'manifest.yaml': `bases:
- {name: ubuntu, channel: 20.10, architectures: [amd64]}
- {name: ubuntu, channel: 22.04/stable}
`,
};

test('a charm is read into plain JSON, with defaults filled in and prose left out', () => {
  expect(charmOf(blog)).toStrictEqual({
    name: 'blog',
    user: 'non-root',
    assumes: ['k8s-api', { anyOf: ['juju >= 3.4', { allOf: ['juju >= 2.9', 'juju < 3'] }] }],
    endpoints: {
      website: { role: 'provides', interface: 'http' },
      db: { role: 'requires', interface: 'mysql', limit: 1 },
      host_info: { role: 'requires', interface: 'juju-info', containerScoped: true },
      replicas: { role: 'peers', interface: 'blog_peers' },
    },
    extraBindings: ['AdminSpace'],
    containers: {
      web: {
        resource: 'image',
        uid: 584792,
        gid: 0,
        mounts: [
          { storage: 'uploads', location: '/srv' },
          { storage: 'cache', location: '/cache' },
        ],
      },
    },
    resources: {
      image: { type: 'oci-image', upstreamSource: 'blog:6' },
      theme: { type: 'file', filename: 'theme.zip' },
    },
    storage: {
      uploads: { location: '/var/lib/juju/storage/uploads/0', minimumBytes: 1536 * 1024 ** 2 },
      cache: { location: '/cache', readOnly: true, minimumBytes: 100 * 1024 ** 2 },
    },
    options: {
      title: { type: 'string', default: '' },
      port: { type: 'int', default: 80 },
      admin: { type: 'secret' },
      bare: { type: 'string' },
    },
    actions: {
      backup: {
        type: 'object',
        properties: { description: { type: 'string', default: '.' } },
        required: ['description'],
        additionalProperties: false,
      },
      restart: { type: 'object', properties: {} },
    },
    bases: [
      { base: 'ubuntu@20.10', architectures: ['amd64'] },
      { base: 'ubuntu@22.04', architectures: [] },
    ],
  });
});

test.each<[string, (text: string) => string]>([
  ['a byte-order mark and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['CR alone', (text) => text.replaceAll('\n', '\r')],
  ['a version directive', (text) => `%YAML 1.1\n---\n${text}`],
  ['a second document', (text) => `---\n${text}---\nname: other\n`],
])('files saved with %s read the same', (_, save) => {
  expect(charmOf(Object.fromEntries(Object.entries(blog).map(([name, text]) => [name, save(text)])))).toEqual(
    charmOf(blog),
  );
});

test.each(['', '# Nothing yet\n', '{}', '---\n'])('optional files holding %j count as absent', (text) => {
  expect(charmOf({ 'config.yaml': text, 'actions.yaml': text, 'manifest.yaml': text })).toEqual(charmOf({}));
});

test.each([
  ['boolean', 'yes', true],
  ['boolean', 'Off', false],
  ['boolean', 'n', false],
  ['boolean', '"true"', true],
  ['int', '0755', 493],
  ['int', '0x1F', 31],
  ['int', '-1_000', -1000],
  ['int', '"80"', 80],
  ['int', '""', undefined],
  ['float', '1', 1],
  ['float', '.5e1', 5],
  ['string', '1.10', '1.10'],
  ['string', 'no', 'no'],
  ['string', '12:30', '12:30'],
  ['string', '2024-01-01', '2024-01-01'],
  ['string', '!!str null', 'null'],
  ['string', '~', undefined],
])('the %s default %s is %j', (type, written, value) => {
  expect(
    charmOf({ 'config.yaml': `options:\n  on:\n    type: ${type}\n    default: ${written}\n` }).options.on?.default,
  ).toBe(value);
});

test('anchors, merges and repeated keys work', () => {
  const { options } = charmOf({
    'config.yaml': `options:
  a: &port {type: int, default: 1}
  b: &wrapped {<<: *port}
  c: {default: 3, <<: [*port, {type: float}]}
  d: &port {type: boolean}
  e: *wrapped
  f: {type: int}
  f: *port
`,
  });
  const one = { type: 'int', default: 1 };
  expect(options).toEqual({
    a: one,
    b: one,
    c: { type: 'int', default: 3 },
    d: { type: 'boolean' },
    e: one,
    f: { type: 'boolean' },
  });
});

test('names that objects inherit are ordinary names', () => {
  const charm = charmOf({
    'metadata.yaml': 'name: web\nprovides: {constructor: http}',
    'config.yaml': 'options: {toString: {default: x}}',
  });
  expect(Object.entries(charm.endpoints)).toEqual([['constructor', { role: 'provides', interface: 'http' }]]);
  expect(Object.entries(charm.options)).toEqual([['toString', { type: 'string', default: 'x' }]]);
});

describe('a fault is refused with its file and cause', () => {
  const image = 'resources: {image: {type: oci-image}}';
  const bomb = (wrap: (aliases: string) => string) =>
    [
      'a0: &a0 {x: y}',
      ...Array.from({ length: 20 }, (_, n) => `a${n + 1}: &a${n + 1} ${wrap(`*a${n}, `.repeat(9))}`),
    ].join('\n');

  test.each([
    ['provides:\n\tdb: x', 'line 3: invalid YAML'],
    ['summary: *star', 'line 2: *star refers to no anchor'],
    ['loop: &a [*a]', 'too deeply nested'],
    ['loop: &a {<<: *a}', 'too deeply nested'],
    [bomb((aliases) => `[${aliases}]`), 'too large'],
    [bomb((aliases) => `{<<: [${aliases}]}`), 'too large'],
    [`deep: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'line 2'],
    [`# ${'x'.repeat(600_000)}`, 'limit of 512 KiB'],
    ['provides: {__proto__: x}', 'other than __proto__'],
    ['subordinate: true', 'subordinate charms run only on machines'],
    ['series: [kubernetes]', 'pod-spec charms are not supported'],
    ['deployment: {type: stateless}', 'pod-spec charms are not supported'],
    ['provides: [db]', 'provides: must be a mapping'],
    ['provides: {db: }', 'provides.db.interface: is required'],
    ['provides: {"../x": y}', 'the name must be lowercase'],
    ['provides: {db: x}\npeers: {db: y}', 'peers.db: the name is also used under provides'],
    ['provides: {juju-info: x}', 'reserved'],
    ['provides: {info: juju-info}', 'reserved'],
    ['requires: {db: {interface: x, limit: many}}', 'requires.db.limit: must be a whole number'],
    ['requires: {db: x}\nextra-bindings: {db: }', 'an endpoint has the same name'],
    ['storage: {data: {type: block}}', 'block storage is not supported'],
    ['storage: {data: {type: filesystem, minimum-size: big}}', 'must be a size'],
    ['storage: {data: {type: filesystem, multiple: {range: 2+}}}', 'one instance'],
    ['storage: {data: {type: filesystem, location: /var/lib/juju//storage/x}}', 'must lie outside'],
    ['storage: {data: {type: filesystem, location: data}}', 'must be an absolute path'],
    ['resources: {theme: {filename: ../../x}}', 'must be a file name'],
    [`${image}\ncontainers: {web: {resource: imgae}}`, 'did you mean "image"?'],
    [`${image}\ncontainers: {charm: {resource: image}}`, "the pod's own container"],
    [`${image}\ncontainers: {web: {resource: image, uid: 1000}}`, 'reserved range'],
    [`${image}\ncontainers: {web: {resource: image, mounts: [{storage: constructor}]}}`, 'no storage "constructor"'],
    ['assumes: [juju > 3]', '"juju > 3" must be FEATURE'],
    ['charm-user: admin', 'must be one of root, non-root, sudoer'],
  ])('metadata.yaml, case %#', async (text, cause) => {
    const message = await refusal(() => charmOf({ 'metadata.yaml': `name: web\n${text}` }));
    expect(message).toMatch(/^metadata\.yaml/);
    expect(message).toContain(cause);
  });

  test.each([
    ['metadata.yaml', '', 'name: is required'],
    ['metadata.yaml', 'name:\u00A0web\nsummary: x', 'line 1: invalid YAML: the file holds no-break spaces'],
    ['metadata.yaml', '```yaml\nname: web\n```', 'line 1: invalid YAML: the file starts with a Markdown fence'],
    ['metadata.yaml', 'just words', 'must be a mapping of keys to values'],
    ['config.yaml', 'port: {type: int}', 'options: is required'],
    ['config.yaml', 'options: {port: {type: integer}}', 'options.port.type: must be one of string, int'],
    ['config.yaml', 'options: {port: {type: int, default: 1.5}}', 'options.port.default: must be a whole number'],
    ['config.yaml', 'options: {"a\\e[2J": 5}', 'options.a\\u{1b}[2J: must be a mapping'],
    ['actions.yaml', 'Back_up:', 'Back_up: the name must be'],
    ['actions.yaml', 'juju-run:', 'juju-run: names that start with juju are reserved'],
    ['actions.yaml', 'a: {params: {b: {$ref: "#/c"}}}', 'a: $ref is not allowed'],
    ['manifest.yaml', 'bases: [{name: ubuntu}]', 'bases.0.channel: is required'],
  ])('%s holding %j', async (name, text, cause) => {
    expect(await refusal(() => charmOf({ [name]: text }))).toContain(`${name}: ${cause}`);
  });

  test('defaults too large for a ledger', async () => {
    expect(
      await refusal(() => charmOf({ 'config.yaml': `options: {a: {default: ${'x'.repeat(300_000)}}}` })),
    ).toContain('limit of 256 KiB');
  });

  test('no metadata.yaml', async () => {
    expect(await refusal(() => parseCharm(new Map()))).toContain('has no metadata.yaml');
  });

  test.each([
    [file('web/charmcraft.yaml', 'name: web'), 'pack it first'],
    [file('metadata.yaml', Buffer.from('\uFEFFname: web', 'utf16le')), 'metadata.yaml is not UTF-8'],
    [link('metadata.yaml', '/usr/share/x'), 'metadata.yaml is a link'],
  ])('an archive, case %#', async (item, cause) => {
    expect(await refusal(() => readCharm(saved(writeZip([item]))))).toContain(cause);
  });
});

test.for([
  ['1', { location: '/data' }],
  ['0-1', { location: '/data' }],
  ['1-3', { location: '/data/disk/0', maxInstances: 3 }],
  ['0-', { location: '/data/disk/0', maxInstances: Number.MAX_SAFE_INTEGER }],
  ['1+', { location: '/data/disk/0', maxInstances: Number.MAX_SAFE_INTEGER }],
] as const)('a store with the range %s is mounted where Juju mounts it', ([range, store]) => {
  const storage = `storage: {disk: {type: filesystem, location: /data, multiple: {range: "${range}"}}}`;
  expect(charmOf({ 'metadata.yaml': `name: web\n${storage}` }).storage.disk).toEqual(store);
});

describe('a charm must have something to run', () => {
  const source = [file('metadata.yaml', 'name: web'), file('src/charm.py')];
  const read = (...items: ZipItem[]) => readCharm(saved(writeZip([...source, ...items])));

  test.for<[string, ZipItem[]]>([
    ['charmcraft.yaml', [file('charmcraft.yaml')]],
    ['nothing else', []],
    ['no hook in hooks', [file('hooks/.gitkeep'), file('hooks/README.md'), file('hooks/lib/common')]],
    ['a dispatch further down', [file('tests/dispatch'), file('dispatch/notes')]],
    ['only actions', [file('actions/backup')]],
  ])('source with %s is refused', async ([, items]) => {
    expect(await refusal(() => read(...items))).toContain('pack it first');
  });

  test.for<[string, ZipItem[]]>([
    ['a dispatch', [file('dispatch'), file('charmcraft.yaml')]],
    ['a linked dispatch', [link('dispatch', 'src/charm.py')]],
    ['one linked hook', [link('hooks/install', '../src/charm.py')]],
    ['a linked folder of hooks', [link('hooks', 'bin'), file('bin/start')]],
  ])('%s is enough', async ([, items]) => {
    expect(await read(...items)).toMatchObject({ name: 'web' });
  });
});
