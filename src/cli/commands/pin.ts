import { chmod, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import type { Application } from '../../api/application.ts';
import { own } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import type { CharmCache } from '../../charm/sources/cache.ts';
import { dockerLogins, openSources, type SourceOptions } from '../cluster/sources.ts';
import {
  type Entry,
  type FieldPath,
  isOurs,
  problemAt,
  problemLine,
  readManifests,
  schemaProblems,
} from '../manifests/manifests.ts';
import { encode } from '../manifests/yaml-file.ts';
import { withSettings } from '../pin/text-edits.ts';
import { note, passOn, say } from '../terminal/terminal.ts';
import { interruptible } from '../terminal/waiting.ts';

interface PinOptions extends SourceOptions {
  filename: string[];
  dryRun?: boolean;
}

interface Pin {
  path: FieldPath;
  was: string | number | undefined;
  value: string | number;
}

async function charmhubPins(
  { charm: { charmhub }, resources = {} }: Application['spec'],
  sources: CharmCache,
): Promise<Pin[]> {
  if (!charmhub) return [];
  // A revision with no channel has nothing to follow, so it stays, and so do the resources that it names.
  const follows = charmhub.channel !== undefined || charmhub.revision === undefined;
  const release = await sources.resolve({
    charmhub: { ...charmhub, revision: follows ? undefined : charmhub.revision },
  });
  const ofResources = Object.entries(release.resources).flatMap(([name, { revision }]) => {
    const { image, url, revision: was } = own(resources, name) ?? {};
    const isChosen = image || url || (!follows && was !== undefined);
    return isChosen ? [] : [{ path: ['resources', name, 'revision'], was, value: revision }];
  });
  const path = ['charm', 'charmhub'];
  return [
    ...(follows && !charmhub.channel && release.channel
      ? [{ path: [...path, 'channel'], was: undefined, value: release.channel }]
      : []),
    ...(release.revision === undefined
      ? []
      : [{ path: [...path, 'revision'], was: charmhub.revision, value: release.revision }]),
    ...ofResources,
  ];
}

function imagePins({ charm, resources = {} }: Application['spec'], sources: CharmCache): Promise<Pin[]> {
  const references: [FieldPath, string | undefined][] = [
    [['charm', 'oci'], charm.oci],
    [['charm', 'baseImage'], charm.baseImage],
    ...Object.entries(resources).map(([name, { image }]): [FieldPath, string | undefined] => [
      ['resources', name, 'image'],
      image,
    ]),
  ];
  const pin = async (path: FieldPath, was: string): Promise<Pin> => {
    // A tag is followed like a channel; a digest by itself stays.
    const tagged =
      /^(.*:[\w][\w.-]*)@sha256:\w+$/.exec(was)?.[1] ?? (/[@]|:[\w.-]+$/.test(was) ? was : `${was}:latest`);
    return { path, was, value: await sources.resolveImageDigest(tagged, dockerLogins()) };
  };
  return Promise.all(references.flatMap(([path, image]) => (image ? [pin(path, image)] : [])));
}

async function pinsFor(entry: Entry, sources: CharmCache): Promise<Pin[]> {
  const { spec } = entry.object as Application;
  const pins = await Promise.all([charmhubPins(spec, sources), imagePins(spec, sources)]).catch((cause: unknown) => {
    const { at, subject } = problemAt(entry, [], '');
    throw new Error(`${at}: ${subject}: ${messageOf(cause)}`, { cause });
  });
  return pins.flat().filter(({ was, value }) => was !== value);
}

/** Whole or not at all, and through a link rather than over it. */
async function replaceFile(path: string, bytes: Buffer): Promise<void> {
  const target = await realpath(path);
  const temporary = `${target}.${process.pid}.tmp`;
  try {
    await writeFile(temporary, bytes, { flag: 'wx', mode: 0o600 });
    await chmod(temporary, (await stat(target)).mode);
    await rename(temporary, target);
  } finally {
    await rm(temporary, { force: true });
  }
}

export async function pin(options: PinOptions): Promise<void> {
  const all = await readManifests(options.filename);
  const entries = all.filter(({ object }) => isOurs(object) && object.kind === 'Application');
  // One at a time: files for several clusters may well name the same object.
  const [problem] = entries.flatMap((entry) => [...schemaProblems([entry]).values()].flat());
  if (problem) throw new Error(problemLine(problem).replace(': error', ''));

  await using sources = openSources(options);
  const found = await Promise.all(
    entries.map(async (entry) => (await pinsFor(entry, sources)).map((one) => ({ entry, ...one }))),
  );
  const pins = found.flat();
  const texts = [...new Set(all.map(({ file }) => file))].map((file) => {
    const settings = pins
      .filter(({ entry }) => entry.file === file)
      .map(({ entry, path, value }) => ({ document: entry.document, path: [...entry.path, 'spec', ...path], value }));
    return { file, text: withSettings(file, settings) };
  });

  const prints = options.dryRun || options.filename.includes('-');
  // A byte-order mark in the middle of a stream would become part of a key.
  if (prints) passOn(texts.map(({ text }) => text.replace(/^\uFEFF/, '')).join('\n---\n'));
  await interruptible(async () => {
    for (const { file, text } of prints ? [] : texts) {
      if (text !== file.text) await replaceFile(file.path, encode(text, file.encoding));
    }
  });
  const tell = prints ? note : say;
  for (const { entry, path, was, value } of pins) {
    const from = typeof was === 'number' ? `${was} -> ` : '';
    tell(`${entry.file.path}: application/${entry.object.metadata.name}: ${path.join('.')}: ${from}${value}`);
  }
  if (pins.length === 0) tell('nothing to pin: all is current');
}
