import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { messageOf } from '../../api/text.ts';
import { actionTools } from './actions.ts';
import type { HookContext } from './context.ts';
import { fileError } from './file-error.ts';
import { Arguments, type Flags, helpText, quote, UsageError } from './flags.ts';
import { type Format, formatValue } from './format.ts';
import { leadershipTools } from './leadership.ts';
import { networkTools } from './network.ts';
import { portTools } from './ports.ts';
import { relationTools } from './relations.ts';
import { secretTools } from './secrets.ts';
import { stateTools } from './state.ts';
import { statusTools } from './status.ts';
import { storageTools } from './storage.ts';
import type { Invocation, Tool, ToolOutput } from './tool.ts';
import { unitTools } from './unit.ts';

const tools = new Map<string, Tool>(
  Object.entries({
    ...actionTools,
    ...leadershipTools,
    ...networkTools,
    ...portTools,
    ...relationTools,
    ...secretTools,
    ...stateTools,
    ...statusTools,
    ...storageTools,
    ...unitTools,
  }),
);

export const toolNames: string[] = [...tools.keys()];

const outputFlags: Flags = { format: 'string', 'o|output': 'string' };

export function failure(error: unknown): ToolOutput {
  return { code: error instanceof UsageError ? 2 : 1, stderr: `ERROR ${messageOf(error)}\n` };
}

export async function callTool(call: Invocation, context: HookContext): Promise<ToolOutput> {
  try {
    return { code: 0, stdout: await stdoutOf(call, context) };
  } catch (error) {
    return failure(error);
  }
}

async function stdoutOf(call: Invocation, context: HookContext): Promise<string> {
  const tool = tools.get(call.name);
  if (!tool) throw new UsageError(`unknown hook tool ${quote(call.name)}`);
  const flags = { ...tool.flags, ...(tool.prints && outputFlags) };
  const args = new Arguments(call.args, flags);
  if (args.wantsHelp) {
    const { JUJU_STORAGE_ID = '', JUJU_RELATION_ID = '' } = context.env;
    const defaults = { s: JUJU_STORAGE_ID, 'r|relation': JUJU_RELATION_ID, format: tool.prints ?? '' };
    return helpText(call.name, tool.usage, flags, defaults);
  }
  if (!tool.prints) return ((await tool.run(args, context, call)) as string | undefined) ?? '';

  const format = args.string('format') ?? tool.prints;
  if (![tool.prints, 'json', 'yaml'].includes(format)) {
    throw new UsageError(`invalid value ${quote(format)} for option --format: unknown format ${quote(format)}`);
  }
  const text = await formatValue(await tool.run(args, context, call), format as Format);
  const file = args.string('o');
  if (!file) return text;
  const path = resolve(call.cwd, file);
  await writeFile(path, text).catch((error: unknown) => Promise.reject(fileError(path, error)));
  return '';
}
