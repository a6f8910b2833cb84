/** Waits for all, so that no write is still in flight when an error ends the pass. */
export async function together(writes: Promise<unknown>[]): Promise<void> {
  const failed = (await Promise.allSettled(writes)).find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
