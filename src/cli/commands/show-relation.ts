import type { StateOptions } from '../cluster/ledgers.ts';
import { readRelation } from '../operations/show-relation.ts';
import { printData } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';

export async function showRelation(options: Options & StateOptions, name: string): Promise<void> {
  printData(await readRelation(await openSession(options), name, options), options.output ?? 'yaml');
}
