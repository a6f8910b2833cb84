// The native cluster's further nodes, and the ways to break them. The first node routes between them.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asRoot, type Command, needRoot, run, succeeds, until } from '../process.ts';
import { childOf, cniDir, killNode, launcherOf, runningPid, stateDir, stateLink, withServers } from './processes.ts';

export const mostNodes = 9;

/** The first node is `node`, and the others are `node-2` and so on. Each has a veth pair to the first. */
const worker = (number: number) => ({
  name: `node-${number}`,
  dir: join(stateDir(), `node-${number}`),
  link: `to-node-${number}`,
  gateway: `10.200.${number}.1`,
  address: `10.200.${number}.2`,
  podNet: `10.201.${128 + number}.0/24`,
});
type Worker = ReturnType<typeof worker>;

const firstWorkers = (nodes: number): Worker[] => Array.from({ length: nodes - 1 }, (_, index) => worker(index + 2));

const existingWorkers = (): Worker[] =>
  existsSync(stateLink) ? firstWorkers(mostNodes).filter(({ dir }) => existsSync(dir)) : [];

function named(name: string): Worker {
  const workers = existingWorkers();
  const found = workers.find((one) => one.name === name);
  if (found) return found;
  const choice = workers.map((one) => one.name).join(' or ');
  const fix = choice ? `name ${choice}` : 'add some with `npm run cluster up -- --nodes 3`';
  throw new Error(`cannot do that to "${name}": only a node beyond the first can be broken, so ${fix}`);
}

/** The host's id of a node's first process. Its parent is `unshare`, and that one's is `nsenter`. */
const processOf = ({ dir }: Worker): string | undefined => childOf(childOf(launcherOf(dir)));

/** Of the nodes that are on. */
export const workerProcesses = (): string[] => existingWorkers().flatMap((one) => processOf(one) ?? []);

/** `ip`, in the first node's network. */
const ip = (...args: string[]): Command => asRoot(['nsenter', '--target', runningPid(), '--net', '--', 'ip', ...args]);

/** The first node's default route is a dead end, so what is sent to a node whose link is down is lost. */
function raiseLink({ link, address, podNet }: Worker): void {
  run(ip('link', 'set', link, 'up'));
  run(ip('route', 'replace', podNet, 'via', address));
}

async function start(node: Worker): Promise<void> {
  const { name, dir, link, gateway, address, podNet } = node;
  const [logFile, readyFile] = [join(dir, 'log/boot.log'), join(dir, 'ready')];
  // Within the cluster's PID namespace, so that the node ends with the cluster.
  const enter = ['nsenter', '--target', runningPid(), '--pid', '--'];
  const isolate = ['unshare', '--pid', '--fork', '--kill-child', '--mount', '--mount-proc', '--net', '--uts', '--ipc'];
  const boot = [join(import.meta.dirname, 'worker.sh'), dir, cniDir(), name, address, gateway, podNet];
  const detach = `umask 022 && mkdir -p "$0/log" && cd "$0" && rm -f ready &&
    { setsid "$@" </dev/null >>log/boot.log 2>&1 & echo $! >unshare.pid; }`;
  run(withServers(['sh', '-c', detach, dir, ...enter, ...isolate, ...boot]));
  await until(`${name} to start; see ${logFile}`, () => processOf(node) !== undefined);

  // The link of a node that lost power lasts until the kernel has cleared up after it.
  succeeds(ip('link', 'delete', link));
  run(ip('link', 'add', link, 'type', 'veth', 'peer', 'name', 'eth0', 'netns', processOf(node) ?? ''));
  run(ip('address', 'add', `${gateway}/24`, 'dev', link));
  raiseLink(node);
  // worker.sh has time limits of its own, and ends at them.
  await until(`${name} to be ready`, () => existsSync(readyFile) || !launcherOf(dir), Infinity);
  if (!existsSync(readyFile)) throw new Error(`${readFileSync(logFile, 'utf8')}The logs are in ${join(dir, 'log')}.`);
}

/** Starts those of the first `nodes` that are missing or off. */
export async function growTo(nodes: number): Promise<void> {
  const absent = firstWorkers(nodes).filter((one) => !processOf(one));
  if (absent.length === 0) return;
  needRoot(`start ${absent.map(({ name }) => name).join(' and ')}`);
  await Promise.all(absent.map(start));
}

const faults = {
  disconnect: ({ link }: Worker) => run(ip('link', 'set', link, 'down')),
  reconnect: raiseLink,
  'power-off': (node: Worker) => killNode(node.name, () => processOf(node)),
  'power-on': (node: Worker) => (processOf(node) ? undefined : start(node)),
};
export type NodeChange = keyof typeof faults;
export const nodeChanges = Object.keys(faults) as NodeChange[];

export async function changeNode(change: NodeChange, name: string): Promise<void> {
  const node = named(name);
  if (change.endsWith('connect') && !processOf(node)) throw new Error(`cannot ${change} ${name}: it is off`);
  needRoot(`${change} ${name}`);
  await faults[change](node);
}
