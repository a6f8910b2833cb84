import { isConflict } from '../../kube/errors.ts';

const tries = 10;

/** Runs a read and a guarded write again when another writer came between them. */
export async function retryingConflicts<T>(attempt: () => Promise<T>): Promise<T> {
  for (let tried = 1; ; tried++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isConflict(error) || tried === tries) throw error;
    }
  }
}
