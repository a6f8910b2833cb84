// launch.ts DIR CNI_DIR, as root: starts boot.sh in namespaces of its own, and returns when the node is ready.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const [dir = '', cniDir = ''] = process.argv.slice(2);
process.umask(0o022);

// The API server takes the same port number inside, so one kubeconfig serves on both sides.
const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = server.address() as AddressInfo;
const { fd: socket } = (server as unknown as { _handle: { fd: number } })._handle;

mkdirSync(join(dir, 'log'));
const logFile = join(dir, 'log/boot.log');
const log = openSync(logFile, 'a');
const namespaces = ['--pid', '--fork', '--kill-child', '--mount', '--mount-proc', '--net', '--uts', '--ipc'];
const cluster = spawn('unshare', [...namespaces, join(import.meta.dirname, 'boot.sh'), dir, String(port), cniDir], {
  cwd: dir,
  detached: true,
  stdio: ['ignore', log, log, socket],
});
server.close();
writeFileSync(join(dir, 'unshare.pid'), String(cluster.pid));

while (!existsSync(join(dir, 'ready'))) {
  if (cluster.exitCode !== null || cluster.signalCode !== null) {
    console.error(`${readFileSync(logFile, 'utf8')}The logs are in ${join(dir, 'log')}.`);
    process.exit(1);
  }
  await setTimeout(100);
}
cluster.unref();
