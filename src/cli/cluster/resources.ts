/** What `--resource NAME=TEXT` means: a Charmhub revision, an image, or a file on this machine. */
import { readFile, stat } from 'node:fs/promises';
import type { ApplicationSpec } from '../../api/application.ts';
import { sha256 } from '../../api/digest.ts';
import { mapValues, own } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import type { Charm, Resource } from '../../charm/charm.ts';
import { suggest } from '../../charm/suggest.ts';
import { isRecord, parseYaml } from '../../charm/yaml.ts';
import { checkUploadSize, type Upload } from './upload.ts';

export type ResourceChoice = { image: string } | { revision: number } | { file: Upload };

/** No image's name starts like a path. */
const pathStart = /^[./~]/;

/** A file that describes an image has three short fields. */
const imageNoteBytes = 16 * 1024;

/** The fields of a file that describes an image, as Juju takes one, with their names in lower case. */
function imageNoteIn(bytes: Buffer): Record<string, unknown> | undefined {
  if (bytes.length > imageNoteBytes) return undefined;
  try {
    const note = parseYaml('the file', bytes.toString());
    if (!isRecord(note)) return undefined;
    const fields = Object.fromEntries(Object.entries(note).map(([key, value]) => [key.toLowerCase(), value]));
    const image = fields.registrypath ?? fields.imagename;
    return typeof image === 'string' ? { ...fields, image } : undefined;
  } catch {
    return undefined;
  }
}

function fromFile(name: string, bytes: Buffer, type: Resource['type'] | undefined): ResourceChoice {
  const note = type === 'file' ? undefined : imageNoteIn(bytes);
  if (!note && type === 'oci-image') throw new Error('it is an image, so name one, or a file with its registrypath');
  if (!note) return { file: { name: `resource ${name}`, bytes, digest: sha256(bytes) } };
  if (note.password) throw new Error('a spec holds no password; name the image, and set spec.pod.imagePullSecrets');
  return { image: String(note.image) };
}

async function choose(name: string, text: string, type: Resource['type'] | undefined): Promise<ResourceChoice> {
  if (/^\d+$/.test(text)) return { revision: Number(text) };
  const isPath = type === 'file' || pathStart.test(text);
  const found = await stat(text).catch(() => undefined);
  if (!isPath && !found?.isFile()) return { image: text };
  if (!found) throw new Error('there is no such file');
  if (found.isDirectory()) throw new Error('it is a folder; pack it into one file');
  checkUploadSize(found.size, 'url');
  const bytes = await readFile(text);
  // A pipe's size is known only now.
  checkUploadSize(bytes.length, 'url');
  return fromFile(name, bytes, type);
}

/** With the charm at hand, a resource's declared type decides. Without it, the text and the file's content do. */
export async function chooseResources(
  given: Record<string, string>,
  charm?: Charm,
): Promise<Record<string, ResourceChoice>> {
  const chosen: [string, ResourceChoice][] = [];
  for (const [name, text] of Object.entries(given)) {
    const declared = charm && own(charm.resources, name);
    if (charm && !declared) {
      const hint = suggest(name, Object.keys(charm.resources));
      throw new Error(`charm ${charm.name} has no resource ${JSON.stringify(name)}; ${hint}`);
    }
    try {
      chosen.push([name, await choose(name, text, declared?.type)]);
    } catch (cause) {
      throw new Error(`cannot use ${text} as resource ${name}: ${messageOf(cause)}`, { cause });
    }
  }
  return Object.fromEntries(chosen);
}

export const filesAmong = (choices: Record<string, ResourceChoice>): Upload[] =>
  Object.values(choices).flatMap((choice) => ('file' in choice ? [choice.file] : []));

/** The choices as a spec has them. */
export const resourceSpecs = (choices: Record<string, ResourceChoice>): NonNullable<ApplicationSpec['resources']> =>
  mapValues(choices, (choice) => ('file' in choice ? { upload: choice.file.digest } : choice));
