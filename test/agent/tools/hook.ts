import { Log } from '../../../src/agent/log.ts';
import { describePod } from '../../../src/agent/pod.ts';
import { callTool } from '../../../src/agent/tools/call.ts';
import { HookContext, type Services } from '../../../src/agent/tools/context.ts';
import type { ToolOutput } from '../../../src/agent/tools/tool.ts';
import type { Run, Snapshot } from '../../../src/protocol/job.ts';
import { type Effects, poll } from '../../../src/protocol/requests.ts';
import { job, snapshot } from '../jobs.ts';

export interface Setting {
  snapshot?: Partial<Snapshot>;
  env?: Record<string, string>;
  run?: Run;
  services?: Partial<Services>;
  cwd?: string;
}

export const inRelationHook = {
  JUJU_RELATION: 'db',
  JUJU_RELATION_ID: 'db:2',
  JUJU_REMOTE_APP: 'mysql',
  JUJU_REMOTE_UNIT: 'mysql/0',
};

/** The tools of one hook, called without a process. A command given as a string is split at spaces. */
export class Hook {
  readonly context: HookContext;
  readonly #cwd: string;
  logged = '';

  constructor(setting: Setting = {}) {
    const facts = snapshot(setting.snapshot);
    const unexpected = () => Promise.reject(new Error('unexpected request to the operator'));
    this.#cwd = setting.cwd ?? '/';
    this.context = new HookContext(
      job({ snapshot: facts, ...(setting.run && { run: setting.run }) }),
      setting.env ?? {},
      describePod({ POD_NAME: 'web-0', POD_IP: '10.1.0.5' }, ['--service-account', this.#cwd]),
      {
        log: new Log((text) => (this.logged += text), 'install'),
        isLeader: async () => facts.leader,
        progressChanged: () => {},
        readValue: (value) => value.text as string,
        fetchResource: unexpected,
        setLeaderSettings: unexpected,
        readSecret: unexpected,
        ...setting.services,
      },
    );
  }

  call(command: string | string[], stdin = ''): Promise<ToolOutput> {
    const [name = '', ...args] = typeof command === 'string' ? command.split(' ') : command;
    return callTool({ name, args, cwd: this.#cwd, readStdin: async () => Buffer.from(stdin) }, this.context);
  }

  async out(command: string | string[], stdin?: string): Promise<string> {
    const { code, stdout = '', stderr } = await this.call(command, stdin);
    if (code !== 0) throw new Error(`exit ${code}: ${stderr}`);
    return stdout;
  }

  async json(command: string): Promise<unknown> {
    return JSON.parse(await this.out(`${command} --format=json`));
  }

  /** As the operator reads them. */
  effects(): Effects | undefined {
    const result = { ticket: '', startedAt: 0, durationMs: 0, outcome: 'succeeded', effects: this.context.effects() };
    return poll.parse(JSON.parse(JSON.stringify({ boot: '', ready: true, result }))).result?.effects;
  }
}
