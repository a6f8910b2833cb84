import type { Readable } from 'node:stream';
import { ApiError } from './errors.ts';
import { parseAnswer } from './transport.ts';

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

interface WatchFailure {
  type: 'ERROR';
  object: { code: number; reason?: string; message: string };
}

/** Reads a watch's lines. A failure that the server reports in the stream is thrown as an `ApiError`. */
export async function* readEvents<T>(stream: Readable): AsyncGenerator<WatchEvent<T>> {
  let partial = '';
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) {
      if (line === '') continue;
      const { type, object } = parseAnswer<WatchEvent<T> | WatchFailure>(line);
      if (type === 'ERROR') throw new ApiError(object.code, object.reason ?? 'Unknown', object.message);
      yield { type, object };
    }
  }
}
