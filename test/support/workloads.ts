// For tests of charms that are too large to be inline, or that have workload containers.
import { sha256 } from '../../src/api/digest.ts';
import { labels, uploadLabel, uploadPartName } from '../../src/api/names.ts';
import type { TestModel } from './model.ts';

const partBytes = 900 * 1024;

/** Stores an archive in the model's namespace, and gives the `spec.charm` that names it. */
export async function upload(model: TestModel, archive: Buffer): Promise<{ upload: string }> {
  const digest = sha256(archive);
  for (let part = 0; part * partBytes < archive.length; part++) {
    await model.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: {
        name: uploadPartName(digest, part),
        namespace: model.name,
        labels: { [labels.upload]: uploadLabel(digest) },
      },
      data: { part: archive.subarray(part * partBytes, (part + 1) * partBytes).toString('base64') },
    });
  }
  return { upload: digest };
}
