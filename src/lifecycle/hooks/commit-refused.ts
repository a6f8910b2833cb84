/** A job asked for what it may not do. Nothing that it buffered is kept, and it counts as failed. */
export class CommitRefused extends Error {
  override readonly name = 'CommitRefused';
}
