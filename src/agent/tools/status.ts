import { limits } from '../../protocol/limits.ts';
import type { WorkloadStatus } from '../../protocol/requests.ts';
import { truncate } from '../text.ts';
import { quote, UsageError } from './flags.ts';
import { checkSize, type Tools } from './tool.ts';

const settable = ['maintenance', 'blocked', 'waiting', 'active'] as const;

export const statusTools: Tools = {
  'status-set': {
    usage: 'maintenance|blocked|waiting|active [MESSAGE]',
    flags: { application: 'boolean' },
    async run(args, context) {
      const [word, message = ''] = args.atMost(2);
      if (word === undefined) throw new UsageError('invalid args, require <status> [message]');
      const state = settable.find((each) => each === word);
      if (!state) throw new UsageError(`invalid status ${quote(word)}, expected one of [${settable.join(' ')}]`);
      if (args.boolean('application')) await context.requireLeader();
      const field = args.boolean('application') ? 'applicationStatus' : 'status';
      context.progress.setStatus(field, { state, message: truncate(message, limits.message) });
    },
  },

  'status-get': {
    usage: '',
    flags: { application: 'boolean', 'include-data': 'boolean' },
    prints: 'smart',
    async run(args, context) {
      args.atMost(0);
      const { snapshot, progress } = context;
      const detailed = args.boolean('include-data');
      const wordOnly = !detailed && (args.string('format') ?? 'smart') === 'smart';
      const show = ({ state, message }: WorkloadStatus) =>
        detailed ? { status: state, message, 'status-data': {} } : { status: state };
      const own = progress.latest.status ?? snapshot.status;
      if (!args.boolean('application')) return wordOnly ? own.state : show(own);

      await context.requireLeader();
      const application: WorkloadStatus = progress.latest.applicationStatus ?? snapshot.applicationStatus ?? own;
      if (wordOnly) return application.state;
      const units = Object.entries({ ...snapshot.applicationStatus?.units, [snapshot.unit]: own });
      const shown = new Map(units.map(([unit, status]) => [unit, show(status)]));
      return { 'application-status': { ...show(application), units: shown } };
    },
  },

  'application-version-set': {
    usage: 'VERSION',
    run(args, { progress }) {
      const [version] = args.atMost(1);
      if (version === undefined) throw new UsageError('no version specified');
      checkSize('the version', Buffer.byteLength(version), limits.message);
      progress.setVersion(version);
    },
  },

  'goal-state': {
    usage: '',
    prints: 'smart',
    run(args, { snapshot }) {
      args.atMost(0);
      return snapshot.goalState;
    },
  },
};
