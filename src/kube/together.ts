/**
 * Like `Promise.all`, but throws only after all have settled, so that no write outlives the reconcile that began it.
 */
export async function together(writes: Promise<unknown>[]): Promise<void> {
  const failed = (await Promise.allSettled(writes)).find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
