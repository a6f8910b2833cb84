import { chmod, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { withoutBom } from '../../api/text.ts';
import { openSources, type SourceOptions } from '../cluster/sources.ts';
import { isOurs, problemLine, readManifests, schemaProblems } from '../manifests/manifests.ts';
import { encode } from '../manifests/yaml-file.ts';
import { pinsFor } from '../pin/pins.ts';
import { withSettings } from '../pin/text-edits.ts';
import { interruptible } from '../terminal/session.ts';
import { note, passOn, say } from '../terminal/terminal.ts';

interface PinOptions extends SourceOptions {
  filename: string[];
  dryRun?: boolean;
}

/** Replaces a file atomically. For a symbolic link, it replaces the target and keeps the link. */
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
  // Each is checked alone, since files for several clusters may name the same object.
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
  if (prints) passOn(texts.map(({ text }) => withoutBom(text)).join('\n---\n'));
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
