import type { ExposeType } from '../../api/expose.ts';
import { exposureText } from '../../views/exposure.ts';
import { assignments } from '../arguments/assignments.ts';
import { type ExposeEdit, prepareExpose, setExpose } from '../operations/expose.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { openSession } from '../terminal/session.ts';
import { say } from '../terminal/terminal.ts';

interface ExposeOptions extends WriteOptions {
  type?: ExposeType;
  port?: number[];
  annotation?: string[];
  class?: string;
  sourceRange?: string[];
  host?: string;
  path?: string;
  tlsSecret?: string;
}

async function change(options: WriteOptions, name: string, edit: ExposeEdit | undefined): Promise<void> {
  const session = await openSession(options);
  if (options.dryRun) return printDryRun(await prepareExpose(session, name, edit), options);
  const applied = await setExpose(session, name, edit, options);
  await reportChange(session, applied, options);
  if (options.output) return;
  const status = (await session.kube.get(applied.resource, applied.object.metadata))?.status?.expose;
  if (status) say(`exposed: ${exposureText(status)}`);
}

export function expose(options: ExposeOptions, name: string): Promise<void> {
  const { type, host, path, annotation } = options;
  return change(options, name, {
    ...{ type, host, path },
    ports: options.port,
    annotations: annotation && Object.fromEntries(assignments(annotation, 'KEY=VALUE')),
    className: options.class,
    sourceRanges: options.sourceRange,
    tlsSecretName: options.tlsSecret,
  });
}

export const unexpose = (options: WriteOptions, name: string): Promise<void> => change(options, name, undefined);
