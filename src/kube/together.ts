/**
 * Like `Promise.all`, but throws only after all have settled, so that no write outlives the reconcile that began it.
 */
export async function together(writes: Promise<unknown>[]): Promise<void> {
  const failed = (await Promise.allSettled(writes)).find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}

/** Makes writes a few at a time, in order. After one has failed, no more are begun. */
export async function fewAtOnce<T>(
  items: T[],
  write: (item: T, index: number) => Promise<unknown>,
  atOnce = 4,
): Promise<void> {
  // A worker that throws closes the generator, and so ends the others' loops.
  const queue = (function* () {
    yield* items.entries();
  })();
  const worker = async () => {
    for (const [index, item] of queue) await write(item, index);
  };
  await together(Array.from({ length: atOnce }, worker));
}
