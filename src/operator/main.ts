import { setMaxIdleHTTPParsers } from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { destination, pino } from 'pino';
import { runOperator } from './runtime/run.ts';
import { parseSettings } from './runtime/settings.ts';
import { checkUninstall } from './runtime/uninstall-check.ts';

/** Inside the pod's 30 s, so that a hung API server cannot turn a wind-down into a kill. */
const windDownMs = 20_000;

// Each connection keeps a few bytes, and a slice of Node's shared pool would keep all of the pool's 8 KiB.
Buffer.poolSize = 0;
// Node would keep the parsers of 1,000 closed connections, at 10 KiB each.
setMaxIdleHTTPParsers(50);

const log = pino(
  { base: undefined, formatters: { level: (level) => ({ level }) }, timestamp: pino.stdTimeFunctions.isoTime },
  destination({ sync: true }),
);
const stopping = new AbortController();
let windDownLimit: NodeJS.Timeout | undefined;

function exitAtOnce(why: string): never {
  log.warn({ why }, 'exiting at once');
  process.exit(1);
}

// The first signal winds down; a second exits at once.
for (const signal of ['SIGTERM', 'SIGINT']) {
  process.on(signal, () => {
    if (stopping.signal.aborted) exitAtOnce('a second signal');
    stopping.abort();
    windDownLimit = setTimeout(exitAtOnce, windDownMs, 'winding down took too long');
  });
}

try {
  const settings = parseSettings(process.env.HOOKLINE_SETTINGS);
  log.level = settings.logLevel;
  const [command, namespace = '', name = ''] = process.argv.slice(2);
  if (command === 'check-uninstall') process.exit(await checkUninstall(settings, { namespace, name }));
  const replica = {
    name: hostname(),
    ip: process.env.POD_IP ?? '127.0.0.1',
    stopping: stopping.signal,
    onLeaseLost: () => process.exit(1),
  };
  await runOperator(settings, replica, log);
  clearTimeout(windDownLimit);
  // While the pod lasts, a call to it is refused, and is soon tried again. A call to a pod that has gone hangs.
  await sleep(settings.lingerSeconds * 1000);
  process.exit(0);
} catch (err) {
  if (stopping.signal.aborted) process.exit(0);
  log.fatal({ err }, 'cannot run');
  process.exit(1);
}
