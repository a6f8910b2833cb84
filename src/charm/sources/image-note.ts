/** The note that stands for an `oci-image` resource on Charmhub: where the image is, and a login for it. */
import { parse } from 'yaml';

export interface ImageNote {
  image: string;
  username?: string;
  password?: string;
}

function fieldsOf(text: string): Map<string, unknown> {
  try {
    const entries = Object.entries(parse(text, { uniqueKeys: false, logLevel: 'error' }));
    return new Map(entries.map(([key, value]) => [key.toLowerCase(), value]));
  } catch {
    return new Map();
  }
}

/** Reads it as Juju does: JSON with keys in any letter case, or YAML. Undefined if it names no image. */
export function readImageNote(text: string): ImageNote | undefined {
  const fields = fieldsOf(text);
  const [name, path, username, password] = ['imagename', 'registrypath', 'username', 'password'].map((key) => {
    const value = fields.get(key);
    return typeof value === 'string' ? value : '';
  });
  const image = name || path;
  return image ? { image, ...(username && password && { username, password }) } : undefined;
}
