import { print } from '../output.ts';
import { type Options, openModel } from '../session.ts';
import { statusReport } from '../status/report.ts';
import { readSnapshot } from '../status/snapshot.ts';
import { slotsIn, storageReport } from '../status/storage.ts';
import { relationTable, statusTables, storageTable } from '../status/tables.ts';

interface StatusOptions extends Options {
  utc?: boolean;
  relations?: boolean;
  storage?: boolean;
}

export async function status(options: StatusOptions, patterns: string[]): Promise<void> {
  const snapshot = await readSnapshot(await openModel(options));
  const report = statusReport(snapshot, { patterns, utc: options.utc });
  const more = () => [
    options.relations ? relationTable(snapshot) : '',
    options.storage ? storageTable(slotsIn(snapshot)) : '',
  ];
  print(options, report, () => statusTables(report, more()));
}

export async function storage(options: Options): Promise<void> {
  const slots = slotsIn(await readSnapshot(await openModel(options)));
  print(options, slots.length > 0 ? storageReport(slots) : {}, () => storageTable(slots));
}
