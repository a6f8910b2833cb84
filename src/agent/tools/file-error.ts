import { getSystemErrorMessage } from 'node:util';
import { messageOf } from '../../api/text.ts';

/** Words a failure to open a file as Go does, since charms match Juju's errors by their text. */
export function fileError(path: string, cause: unknown): Error {
  const { code, errno } = cause as NodeJS.ErrnoException;
  const reason = code === 'EISDIR' ? 'is a directory' : errno ? getSystemErrorMessage(errno) : messageOf(cause);
  return new Error(`open ${path}: ${reason}`, { cause });
}
