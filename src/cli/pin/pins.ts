/** Finds the current revisions and digests for an Application's manifest. */
import type { Application } from '../../api/application.ts';
import { own } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { CharmError } from '../../charm/charm.ts';
import type { CharmCache } from '../../charm/sources/cache.ts';
import type { CharmhubRequest } from '../../charm/sources/source.ts';
import { dockerLogins } from '../cluster/sources.ts';
import { type Entry, type FieldPath, problemAt } from '../manifests/manifests.ts';

export interface Pin {
  path: FieldPath;
  was: string | number | undefined;
  value: string | number;
}

/** The base of the revision that is pinned now, which a new pin keeps. Undefined if that revision cannot be had. */
async function pinnedBase(charmhub: CharmhubRequest, sources: CharmCache): Promise<string | undefined> {
  if (charmhub.revision === undefined || charmhub.base !== undefined) return undefined;
  try {
    return (await sources.resolve({ charmhub: { ...charmhub, channel: undefined } })).base;
  } catch (error) {
    if (error instanceof CharmError) return undefined;
    throw error;
  }
}

async function charmhubPins(
  { charm: { charmhub }, resources = {} }: Application['spec'],
  sources: CharmCache,
): Promise<Pin[]> {
  if (!charmhub) return [];
  // A pinned revision with no channel is kept, as are its pinned resources, since there is no channel to follow.
  const follows = charmhub.channel !== undefined || charmhub.revision === undefined;
  const release = await sources.resolve({
    charmhub: { ...charmhub, revision: follows ? undefined : charmhub.revision },
    prefer: { running: await pinnedBase(charmhub, sources) },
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

/** Only the fields whose value would change. */
export async function pinsFor(entry: Entry, sources: CharmCache): Promise<Pin[]> {
  const { spec } = entry.object as Application;
  const pins = await Promise.all([charmhubPins(spec, sources), imagePins(spec, sources)]).catch((cause: unknown) => {
    const { at, subject } = problemAt(entry, [], '');
    throw new Error(`${at}: ${subject}: ${messageOf(cause)}`, { cause });
  });
  return pins.flat().filter(({ was, value }) => was !== value);
}
