/** `juju-exec`: a command from outside any hook. It is queued like a hook, and runs in a hook context of its own. */
import { shellQuote } from '../api/text.ts';
import { type AttachOptions, attachFlag } from '../protocol/attach.ts';
import { unitTag } from '../protocol/layout.ts';
import { limits } from '../protocol/limits.ts';
import type { Result } from '../protocol/requests.ts';
import { Attachment } from './attachment.ts';
import type { Debugger } from './debugger.ts';
import { plainEnvironment } from './environment.ts';
import type { Command } from './launcher.ts';
import type { Caller } from './tool-server.ts';
import type { HookContext } from './tools/context.ts';
import { Arguments, type Flags, helpText, UsageError } from './tools/flags.ts';
import { optionalRelation, relationFlag } from './tools/relations.ts';

export const execNames = ['juju-exec', 'juju-run'];

const flags: Flags = {
  ...relationFlag,
  'u|unit': 'string',
  'remote-unit': 'string',
  'remote-app': 'string',
  'no-context': 'boolean',
  'force-remote-unit': 'boolean',
  [attachFlag]: 'string',
};

const maxWaiting = 256;

/** Runs the script in `$1` with a pipe as its stdin. Node gives a socket, on which `cat /dev/stdin` fails. */
const throughPipe = 'exec bash -c "$1" < <(cat)';

export class ExecRequest {
  /** Set when a person gives the command its input. */
  readonly attachment: Attachment | undefined;
  readonly #caller: Caller;
  readonly #args: Arguments;
  readonly #script: string;
  #relayed = 0;
  #result: Result | undefined;

  constructor(caller: Caller, args: Arguments, unit: string, attach?: AttachOptions) {
    const words = [...args.positional];
    const first = words[0] ?? '';
    const namesUnit = words.length > 1 && /^(-|[a-z][a-z0-9-]*\/\d+|unit-[a-z0-9-]+-\d+)$/.test(first);
    const target = args.string('u') ?? (namesUnit ? words.shift() : undefined) ?? unit;
    if (![unit, unitTag(unit), '-'].includes(target)) throw new UsageError(`unit "${target}" not found in this pod`);
    if (words.length === 0) throw new UsageError('missing commands');
    this.#caller = caller;
    this.#args = args;
    this.#script = words.length === 1 ? (words[0] as string) : words.map(shellQuote).join(' ');
    this.attachment = attach && new Attachment(caller, attach);
  }

  /** Also points the context at the relation that the caller named. */
  command(context: HookContext): Command {
    Object.assign(context.env, this.#relationVariables(context));
    const { attachment } = this;
    const env = this.#args.boolean('no-context') ? plainEnvironment(context.pod) : context.env;
    if (attachment?.hasTerminal)
      return attachment.onTerminal({ file: 'bash', args: ['-c', this.#script], env }, context.pod.shim);
    const reader = attachment ?? this.#caller;
    return {
      file: 'bash',
      args: attachment ? ['-c', throughPipe, 'bash', this.#script] : ['-s'],
      stdin: attachment?.input ?? this.#script,
      env,
      capture: (stream, chunk) => {
        if (this.#relayed > limits.hookOutput) return;
        this.#relayed += chunk.length;
        reader.write(stream, chunk);
        if (this.#relayed > limits.hookOutput) {
          reader.write('stderr', `\noutput passed ${limits.hookOutput} bytes; dropping the rest\n`);
        }
      },
    };
  }

  finish(result: Result): void {
    this.#result = result;
    // If the command changed anything, its caller waits for the commit: the exit code promises that changes are stored.
    if (result.outcome !== 'succeeded' || Object.keys(result.effects).length === 0) this.release();
  }

  refuse(reason: string): void {
    this.#caller.exit({ code: 1, stderr: `ERROR cannot run the command: ${reason}\n` });
  }

  /** Lets the caller exit. Only the first call counts. */
  release(refusal?: string): void {
    const problem = refusal === undefined ? this.#result?.cause : `cannot commit the changes: ${refusal}`;
    if (problem === undefined) this.#caller.exit({ code: this.#result?.exitCode ?? 1 });
    else this.#caller.exit({ code: 1, stderr: `ERROR ${problem}\n` });
  }

  #relationVariables(context: HookContext): Record<string, string> {
    const relation = optionalRelation(this.#args, context);
    const named = this.#args.string('remote-unit');
    if (!relation) {
      if (named) throw new Error(`remote unit provided without a relation: ${named}`);
      return {};
    }
    const { members } = relation;
    if (named && !members.includes(named) && !this.#args.boolean('force-remote-unit')) {
      throw new Error(`unknown remote unit ${named}; possibilities are [${members.join(' ')}]`);
    }
    return {
      JUJU_RELATION: relation.endpoint,
      JUJU_RELATION_ID: `${relation.endpoint}:${relation.id}`,
      JUJU_REMOTE_APP: this.#args.string('remote-app') ?? relation.remoteApp,
      JUJU_REMOTE_UNIT: named ?? (members.length === 1 ? (members[0] as string) : ''),
    };
  }
}

export class ExecQueue {
  onChange: () => void = () => {};
  readonly #unit: string;
  readonly #debugger: Debugger;
  readonly #requests = new Set<ExecRequest>();

  constructor(unit: string, unitsDebugger: Debugger) {
    this.#unit = unit;
    this.#debugger = unitsDebugger;
  }

  get waiting(): boolean {
    return this.#requests.size > 0;
  }

  get oldest(): ExecRequest | undefined {
    return this.#requests.values().next().value;
  }

  /** Throws what the caller should be told. */
  accept(caller: Caller): void {
    const args = new Arguments(caller.args, flags);
    if (args.wantsHelp) {
      caller.exit({ code: 0, stdout: helpText(caller.name, '[UNIT] COMMAND', flags) });
      return;
    }
    if (caller.contextId) throw new UsageError(`cannot be called from within a hook: "${caller.contextId}"`);
    const attach: AttachOptions | undefined = JSON.parse(args.string(attachFlag) ?? 'null') ?? undefined;
    if (attach?.debug) {
      this.#debugger.accept(caller, attach, attach.debug);
      return;
    }
    if (this.#requests.size >= maxWaiting)
      throw new Error(`${maxWaiting} commands are waiting already; try again later`);
    const request = new ExecRequest(caller, args, this.#unit, attach);
    this.#requests.add(request);
    const withdraw = () => this.#requests.delete(request) && this.onChange();
    caller.onGone(withdraw);
    request.attachment?.gone.addEventListener('abort', withdraw);
    this.onChange();
  }

  refuseAll(reason: string): void {
    for (const request of this.#requests) request.refuse(reason);
    this.#requests.clear();
    this.onChange();
  }

  finish(request: ExecRequest, result: Result): void {
    this.#requests.delete(request);
    request.finish(result);
  }
}
